#pragma once

#include <future>
#include "pipelines/runner.hpp"
#include "plugins/base/ref.hpp"

namespace fovea {

// The pipeline of one source: source, stages, and a tee to the outputs. Its messages arrive in `context`.
class Stream {
 public:
  // `observer` must outlive the stream. If the deployment has an API, it keeps its latest picture.
  Stream(const Deployment& deployment, const Deployment::Source& source, const Runner::Observer& observer,
         GMainContext* context);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void start();
  // Stops reading, and lets the frames that are on their way reach the outputs. It returns at once.
  void finish();

  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] bool failed() const { return !failure_.empty(); }

  // Whether one of its outputs has failed, which does not stop the others.
  [[nodiscard]] bool has_lost_output() const { return !failed_outputs_.empty(); }
  // How long ago `finish` was first called; empty if it was not.
  [[nodiscard]] std::optional<Seconds> finishing_for() const;
  // Whether it is a camera's and failed long enough ago to be tried again, or a file's that loops and has ended.
  [[nodiscard]] bool is_due_again() const;

  [[nodiscard]] const std::string& signature() const { return signature_; }
  [[nodiscard]] SourceReport report() const;
  // Ends the span of time that the report's rates are for, and starts the next.
  void measure();
  // Empty unless frames are coming.
  [[nodiscard]] std::optional<Image> picture() const;

 private:
  struct Counts {
    std::int64_t frames = 0;
    Seconds delay{};
    std::vector<gst::StageStatus> stages;
    Clock::time_point at = Clock::now();
  };

  [[nodiscard]] Counts counts() const;
  [[nodiscard]] std::optional<Image> last_picture() const;
  void receive(const FrameResult& result);
  void handle(GstMessage* message);
  void hear_output(const std::string& kind, GstMessage* message);
  void end();

  std::string name_;
  std::string signature_;
  const Runner::Observer& observer_;
  mutable std::mutex mutex_;  // guards the next three, which the streaming thread writes
  std::int64_t frames_ = 0;
  Seconds delay_{};
  std::optional<Image> picture_;
  std::array<Counts, 2> span_;                               // its start and its end
  std::vector<std::pair<std::string, GstElement*>> stages_;  // those that infer
  std::vector<std::pair<std::string, GstElement*>> outputs_;
  std::map<const GstObject*, std::string> failed_outputs_;  // with the last reason
  std::string failure_;

  gst::Ref<GstElement> pipeline_;
  GstElement* source_;
  gst::Ref<GstPad> after_source_;
  GSource* watch_;
  std::future<void> finishing_;
  bool is_camera_;
  bool loops_;
  Clock::time_point finished_at_;
  Clock::time_point ended_at_;
  bool ended_ = false;

  bool warned_ = false;
};

}  // namespace fovea
