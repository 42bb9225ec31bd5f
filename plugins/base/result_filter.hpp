#pragma once

#include "plugins/base/element.hpp"
#include "plugins/base/video_stream.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea::gst {

// The base of elements that work on each frame where it is, and never wait or drop.
class ResultFilter : public Element {
 public:
  ResultFilter(GstElement* self, const Keys& keys);

  static ElementType describe(const char* name, const char* description, const Keys& keys,
                              decltype(ElementType::create) create, GstCaps* (*caps)());

  void start() override;

 protected:
  // These run on the streaming thread, and may throw. The buffer is writable. That of a notice has no pixels, and its
  // result no frame.
  virtual void process(GstBuffer* buffer, ResultMeta& meta) = 0;
  virtual void finish() {}
  // Whether the models upstream are to keep the boxes under their threshold for it.
  [[nodiscard]] virtual bool wants_weak_boxes() const { return false; }

  [[nodiscard]] bool downstream_wants_weak_boxes() const;
  [[nodiscard]] GstPad* src() const;
  [[nodiscard]] VideoStream& stream() { return stream_; }

 private:
  static void override_methods(gpointer klass);
  void receive(Ref<GstEvent>& event);

  VideoStream stream_;
};

}  // namespace fovea::gst
