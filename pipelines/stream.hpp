#pragma once

#include "pipelines/runner.hpp"
#include "plugins/base/ref.hpp"

namespace fovea {

// The pipeline of one source: source, stages, and a tee to the outputs. Its messages arrive in `context`.
class Stream {
 public:
  // `observer` must outlive the stream.
  Stream(const Deployment& deployment, const Deployment::Source& source, const Runner::Observer& observer,
         GMainContext* context);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void start();
  // Stops reading, and lets the frames that are on their way reach the outputs.
  void finish();

  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  void handle(GstMessage* message);
  void end();

  std::string name_;
  const Runner::Observer& observer_;
  gst::Ref<GstElement> pipeline_;
  GstElement* source_;
  gst::Ref<GstPad> after_source_;
  GSource* watch_;
  bool finishing_ = false;
  bool ended_ = false;
  bool failed_ = false;
  bool warned_ = false;
};

}  // namespace fovea
