#include "plugins/source/still_src.hpp"

#include <gst/base/gstpushsrc.h>
#include <gst/video/video.h>

#include <utility>

#include "framework/image/resize.hpp"
#include "framework/support/error.hpp"
#include "plugins/base/video.hpp"

namespace fovea::gst {
namespace {

class StillSrc final : public Element {
 public:
  StillSrc(GstElement* self, const Keys& keys) : Element(self, keys) {
    gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
  }

  void load(Playlist playlist, const Playback& playback, StillEvents events) {
    playlist_ = std::move(playlist);
    playback_ = playback;
    events_ = std::move(events);
    gst_util_double_to_fraction(playback.rate, &frames_, &per_seconds_);
    gst_base_src_set_live(GST_BASE_SRC(self()), playback.live);
  }

  static void override_methods(gpointer klass) {
    auto* methods = GST_BASE_SRC_CLASS(klass);
    methods->negotiate = [](GstBaseSrc* /*self*/) -> gboolean { return TRUE; };  // each picture sets its caps
    methods->is_seekable = [](GstBaseSrc* self) -> gboolean { return !of<StillSrc>(self).playback_.live; };
    methods->get_times = [](GstBaseSrc* self, GstBuffer* frame, GstClockTime* start, GstClockTime* end) {
      if (!of<StillSrc>(self).playback_.live) return;
      *start = GST_BUFFER_PTS(frame);
      *end = *start + GST_BUFFER_DURATION(frame);
    };
    methods->do_seek = [](GstBaseSrc* self, GstSegment* segment) -> gboolean {
      auto& source = of<StillSrc>(self);
      source.next_ = static_cast<std::int64_t>(
          gst_util_uint64_scale(segment->start, source.frames_, source.per_seconds_ * GST_SECOND));
      segment->time = segment->start;
      if (!source.playback_.loops) segment->duration = source.time_of(source.playlist_.frames());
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
  [[nodiscard]] GstClockTime time_of(std::int64_t frame) const {
    return gst_util_uint64_scale_ceil(frame, per_seconds_ * GST_SECOND, frames_);
  }

  // Empty at the end. A loop ends after a round in which a file could not be read, so that the loss is reported.
  std::optional<Image> load_next() {
    while (next_ < playlist_.frames() || (playback_.loops && !(damaged_ && next_ % playlist_.frames() == 0))) {
      try {
        return playlist_.load(next_++ % playlist_.frames());
      } catch (const Error& error) {
        damaged_ = true;
        events_.skipped(error.what());
      }
    }
    return std::nullopt;
  }

  GstFlowReturn create(GstBuffer*& frame) {
    const auto loaded = load_next();
    if (!loaded) return GST_FLOW_EOS;
    const auto& file = playlist_.entry((next_ - 1) % playlist_.frames());
    const Size size = loaded->geometry.stored;
    Image image = playback_.nv12 && !file.raw ? scale(*loaded, Box::of(size), size) : *loaded;
    if (file.raw && playback_.colour) image.colour = *playback_.colour;
    GstVideoInfo info = describe_video(image);
    if (file.raw && !playback_.colour) gst_video_info_set_format(&info, GST_VIDEO_FORMAT_NV12, size.width, size.height);
    info.fps_n = frames_;
    info.fps_d = per_seconds_;
    if (const auto flow = emit_image(GST_BASE_SRC(self()), image, info, frame); flow != GST_FLOW_OK) return flow;
    GST_BUFFER_PTS(frame) = time_of(next_ - 1);
    GST_BUFFER_DURATION(frame) = time_of(next_) - GST_BUFFER_PTS(frame);
    events_.next(file.name);
    return GST_FLOW_OK;
  }

  Playlist playlist_;
  Playback playback_;
  StillEvents events_;
  int frames_ = 1;  // the rate, as a fraction
  int per_seconds_ = 1;
  std::int64_t next_ = 0;  // this and damaged_ are guarded by the pad's stream lock
  bool damaged_ = false;
};

}  // namespace

GstElement* add_still_src(GstElement* bin, Playlist playlist, const Playback& playback, StillEvents events) {
  static const Keys keys;
  static const ElementType type{.name = "foveastillsrc",
                                .parent = GST_TYPE_PUSH_SRC,
                                .category = "Source/Video",
                                .description = "Decodes stills",
                                .keys = keys,
                                .create = ElementType::make<StillSrc>,
                                .src_caps = [] { return gst_caps_from_string(GST_VIDEO_CAPS_MAKE("{ BGR, NV12 }")); },
                                .override_methods = StillSrc::override_methods};
  GstElement* source = add_element(bin, type, Settings(keys));
  Element::of<StillSrc>(source).load(std::move(playlist), playback, std::move(events));
  return source;
}

}  // namespace fovea::gst
