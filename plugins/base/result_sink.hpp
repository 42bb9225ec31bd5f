#pragma once

#include <gst/base/gstbasesink.h>

#include "plugins/base/element.hpp"
#include "plugins/base/video_stream.hpp"

namespace fovea::gst {

// The base of sinks that want each frame's result and not its pixels. They do not wait for the clock.
class ResultSink : public Element {
 public:
  ResultSink(GstElement* self, const Keys& keys);

  template <typename T>
  static ElementType type(const char* name, const char* description, const Keys& keys) {
    return describe(name, description, keys, ElementType::make<T>);
  }

  void start() override;

 protected:
  // Runs on the streaming thread, and may throw. A result may have events and no frame.
  virtual void write(const FrameResult& result) = 0;
  // The same, before that, for a sink that wants the pixels after all.
  virtual void see(GstBuffer* /*frame*/, const VideoStream& /*stream*/) {}
  // The same, at the end of the stream.
  virtual void finish() {}

 private:
  static ElementType describe(const char* name, const char* description, const Keys& keys,
                              decltype(ElementType::create) create);
  static void override_methods(gpointer klass);

  VideoStream stream_;
};

}  // namespace fovea::gst
