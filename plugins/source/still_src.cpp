#include "plugins/source/still_src.hpp"

#include <gst/base/gstpushsrc.h>
#include <gst/video/video.h>

#include <deque>
#include <future>
#include <utility>

#include "framework/image/resize.hpp"
#include "framework/support/error.hpp"
#include "plugins/base/video.hpp"
#include "plugins/source/decoder_share.hpp"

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
      source.ahead_.clear();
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

  struct Frame {
    GstVideoInfo info;
    Ref<GstBuffer> pixels;
  };

  // It may run on any thread.
  [[nodiscard]] Frame decode(std::int64_t index) const {
    const bool raw = playlist_.entry(index).raw.has_value();
    Image image = playlist_.load(index);
    const Size size = image.geometry.stored;
    if (playback_.nv12 && !raw) image = scale(image, Box::of(size), size);
    if (raw && playback_.colour) image.colour = *playback_.colour;
    GstVideoInfo info = describe_video(image);
    if (raw && !playback_.colour) gst_video_info_set_format(&info, GST_VIDEO_FORMAT_NV12, size.width, size.height);
    info.fps_n = frames_;
    info.fps_d = per_seconds_;
    return {info, buffer_of(image, info)};
  }

  // The first of those that are wanted is decoded on the calling thread, unless another has begun it.
  void decode_ahead() {
    constexpr size_t most_bytes = size_t{256} << 20U;  // if the next frames are like the last
    const int fitting = last_bytes_ == 0 ? 1 : static_cast<int>(std::max<size_t>(1, most_bytes / last_bytes_));
    const int threads = playback_.threads > 0 ? playback_.threads : std::min(share_.threads(), fitting);
    for (auto frame = next_ + std::ssize(ahead_); frame < next_ + threads; ++frame) {
      if (frame >= playlist_.frames() && !playback_.loops) break;
      const auto index = frame % playlist_.frames();
      const bool here = ahead_.empty() || playlist_.entry(index).raw;
      ahead_.push_back(std::async(here ? std::launch::deferred : std::launch::async, &StillSrc::decode, this, index));
    }
  }

  // Empty at the end. A loop ends after a round in which a file could not be read, so that the loss is reported.
  std::optional<Frame> take_next() {
    while (next_ < playlist_.frames() || (playback_.loops && !(damaged_ && next_ % playlist_.frames() == 0))) {
      decode_ahead();
      auto first = std::move(ahead_.front());
      ahead_.pop_front();
      ++next_;
      try {
        return first.get();
      } catch (const Error& error) {
        damaged_ = true;
        events_.skipped(error.what());
      }
    }
    return std::nullopt;
  }

  GstFlowReturn create(GstBuffer*& frame) {
    auto next = take_next();
    if (!next) return GST_FLOW_EOS;
    if (const auto flow = announce_video(GST_BASE_SRC(self()), next->info); flow != GST_FLOW_OK) return flow;
    last_bytes_ = next->info.size;
    frame = next->pixels.release();
    GST_BUFFER_PTS(frame) = time_of(next_ - 1);
    GST_BUFFER_DURATION(frame) = time_of(next_) - GST_BUFFER_PTS(frame);
    events_.next(playlist_.entry((next_ - 1) % playlist_.frames()).name);
    return GST_FLOW_OK;
  }

  Playlist playlist_;
  Playback playback_;
  StillEvents events_;
  int frames_ = 1;  // the rate, as a fraction
  int per_seconds_ = 1;
  std::int64_t next_ = 0;  // this and the next three are guarded by the pad's stream lock
  bool damaged_ = false;
  size_t last_bytes_ = 0;
  std::deque<std::future<Frame>> ahead_;  // from next_ on; it waits for them before the members above end
  DecoderShare share_;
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
