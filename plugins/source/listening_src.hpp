#pragma once

#include <gst/base/gstpushsrc.h>

#include <atomic>

#include "framework/support/system.hpp"
#include "plugins/base/element.hpp"

namespace fovea::gst {

// The base of sources whose pictures come from a ZeroMQ socket, and bring their own caps.
class ListeningSrc : public Element {
 public:
  ListeningSrc(GstElement* self, const Keys& keys) : Element(self, keys) {
    gst_base_src_set_format(base(), GST_FORMAT_TIME);
  }

  static ElementType describe(const char* name, const char* description, const Keys& keys,
                              decltype(ElementType::create) create) {
    return {.name = name,
            .parent = GST_TYPE_PUSH_SRC,
            .category = "Source/Video",
            .description = description,
            .keys = keys,
            .create = create,
            .src_caps = [] { return gst_caps_from_string("video/x-raw, format={I420,NV12}"); },
            .override_methods = override_methods};
  }

 protected:
  // Only its own thread may touch a socket, so nothing else can wake it. A flush is seen after this long.
  static constexpr Seconds patience{0.1};

  // Waits no longer than that. It is called until it gives a frame or a flow that is not OK.
  virtual GstFlowReturn listen(GstBuffer*& frame) = 0;

  [[nodiscard]] GstBaseSrc* base() const { return GST_BASE_SRC(self()); }

 private:
  static void override_methods(gpointer klass) {
    auto* methods = GST_BASE_SRC_CLASS(klass);
    methods->negotiate = [](GstBaseSrc* /*self*/) -> gboolean { return TRUE; };
    methods->unlock = [](GstBaseSrc* self) -> gboolean { return of<ListeningSrc>(self).flushing_ = true; };
    methods->unlock_stop = [](GstBaseSrc* self) -> gboolean { return !(of<ListeningSrc>(self).flushing_ = false); };
    GST_PUSH_SRC_CLASS(klass)->create = [](GstPushSrc* self, GstBuffer** frame) {
      auto& source = of<ListeningSrc>(self);
      auto flow = GST_FLOW_OK;
      const bool done = source.guard([&] {
        while (flow == GST_FLOW_OK && *frame == nullptr)
          flow = source.flushing_ ? GST_FLOW_FLUSHING : source.listen(*frame);
      });
      return done ? flow : GST_FLOW_ERROR;
    };
  }

  std::atomic<bool> flushing_ = false;
};

}  // namespace fovea::gst
