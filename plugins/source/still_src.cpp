#include "plugins/source/still_src.hpp"

#include <gst/base/gstpushsrc.h>
#include <gst/video/video.h>

#include <utility>

#include "framework/image/still.hpp"
#include "framework/support/error.hpp"

namespace fovea::gst {
namespace {

class StillSrc final : public Element {
 public:
  StillSrc(GstElement* self, const Keys& keys) : Element(self, keys) {
    gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
  }

  void load(std::vector<fs::path> files, StillEvents events) {
    files_ = std::move(files);
    events_ = std::move(events);
  }

  static void override_methods(gpointer klass) {
    auto* methods = GST_BASE_SRC_CLASS(klass);
    methods->negotiate = [](GstBaseSrc* /*self*/) -> gboolean { return TRUE; };  // each picture sets its caps
    methods->is_seekable = [](GstBaseSrc* /*self*/) -> gboolean { return TRUE; };
    methods->do_seek = [](GstBaseSrc* self, GstSegment* segment) -> gboolean {
      auto& source = of<StillSrc>(self);
      source.next_ = segment->start / GST_SECOND;
      segment->time = segment->start;
      segment->duration = source.files_.size() * GST_SECOND;
      return segment->rate > 0;
    };
    GST_PUSH_SRC_CLASS(klass)->create = [](GstPushSrc* self, GstBuffer** frame) {
      auto& source = of<StillSrc>(self);
      auto flow = GST_FLOW_ERROR;
      source.guard([&] { flow = source.create(*frame); });
      return flow;
    };
  }

 private:
  GstFlowReturn create(GstBuffer*& frame) {
    Image image;
    while (!image.owner) {
      if (next_ >= files_.size()) return GST_FLOW_EOS;
      try {
        image = load_still(files_[next_++]);
      } catch (const Error& error) {
        events_.skipped(error.what());
      }
    }
    const auto [width, height] = image.geometry.stored;
    GstVideoInfo info;
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_BGR, width, height);
    info.fps_n = 1;
    const Ref<GstCaps> caps(gst_video_info_to_caps(&info));
    if (!gst_base_src_set_caps(GST_BASE_SRC(self()), caps.get())) {
      return GST_PAD_IS_FLUSHING(GST_BASE_SRC_PAD(self())) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
    }
    // Copied, because elements that do not read strides expect rows padded to four bytes.
    frame = gst_buffer_new_allocate(nullptr, info.size, nullptr);
    const Component& rows = image.components[0];
    for (gsize y = 0; std::cmp_less(y, height); ++y) {
      gst_buffer_fill(frame, y * info.stride[0], rows.plane + (y * rows.row_stride), gsize{3} * width);
    }
    GST_BUFFER_PTS(frame) = (next_ - 1) * GST_SECOND;
    GST_BUFFER_DURATION(frame) = GST_SECOND;
    events_.next(files_[next_ - 1]);
    return GST_FLOW_OK;
  }

  std::vector<fs::path> files_;
  StillEvents events_;
  size_t next_ = 0;  // guarded by the pad's stream lock
};

}  // namespace

GstElement* add_still_src(GstElement* bin, std::vector<fs::path> files, StillEvents events) {
  static const Keys keys;
  static const ElementType type{.name = "foveastillsrc",
                                .parent = GST_TYPE_PUSH_SRC,
                                .category = "Source/Video",
                                .description = "Decodes stills",
                                .keys = keys,
                                .create = ElementType::make<StillSrc>,
                                .src_caps = [] { return gst_caps_from_string(GST_VIDEO_CAPS_MAKE("BGR")); },
                                .override_methods = StillSrc::override_methods};
  GstElement* source = add_element(bin, type, Settings(keys));
  Element::of<StillSrc>(source).load(std::move(files), std::move(events));
  return source;
}

}  // namespace fovea::gst
