#pragma once

#include "framework/support/worker.hpp"
#include "plugins/base/element.hpp"
#include "plugins/base/video.hpp"
#include "plugins/base/video_stream.hpp"
#include "plugins/status.hpp"

namespace fovea::gst {

// The base of outputs. They do not wait for the clock. One that fails posts an error and lets the frames pass, so that
// the others go on. For a file it then stays silent; for a live source it keeps trying.
class ResultSink : public Element {
 public:
  ResultSink(GstElement* self, const Keys& keys);

  template <typename T>
  static ElementType type(const char* name, const char* description, const Keys& keys,
                          GstCaps* (*caps)() = any_video_caps) {
    return describe(name, description, keys, ElementType::make<T>, caps);
  }

  void start() override;
  void stop() override;

  // Any thread may ask.
  [[nodiscard]] virtual OutputStatus status() const;

 protected:
  // These run on the streaming thread, and may throw. A result may have events and no frame; `frame` is null then.
  virtual void write(FrameResult result, GstBuffer* frame) = 0;
  virtual void finish() {}

  // Does what may take long: for a file at once, and for a live source on the sink's own thread, where it is dropped if
  // too much is waiting. The job holds about `bytes`, must own all that it uses, and returns whether it wrote anything.
  // Once `write` has been called, any thread may call this.
  void defer(std::function<bool()> job, size_t bytes, bool has_events = false);
  void count_dropped(std::int64_t count);
  // Posts an info message for the user. It may be called from a job.
  [[nodiscard]] std::function<void(const std::string&)> teller() const;

  [[nodiscard]] const VideoStream& stream() const { return stream_; }
  [[nodiscard]] bool is_live() const { return live_; }

 private:
  struct Ledger;

  static ElementType describe(const char* name, const char* description, const Keys& keys,
                              decltype(ElementType::create) create, GstCaps* (*caps)());
  static void override_methods(gpointer klass);
  void take(FrameResult result, GstBuffer* frame);
  void end_stream();

  VideoStream stream_;
  std::atomic<bool> live_ = false;
  std::shared_ptr<Ledger> ledger_;
  std::mutex mutex_;  // guards the making of worker_
  std::unique_ptr<Worker> worker_;
};

}  // namespace fovea::gst
