#include "plugins/source/h26x_decoder.hpp"

#include <gst/video/gstvideodecoder.h>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "framework/effort/vigil.hpp"
#include "framework/image/geometry.hpp"
#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/video/libav.hpp"
#include "plugins/base/video.hpp"
#include "plugins/meta/metas.hpp"
#include "plugins/source/av_frame.hpp"

namespace fovea::gst {
namespace {

// No picture is output this many packets after its own; a packet that old has given none.
constexpr guint32 longest_delay = 128;

struct Free : av::Free {
  using av::Free::operator();
  void operator()(GstVideoCodecState* state) const { gst_video_codec_state_unref(state); }
  void operator()(GstVideoCodecFrame* frame) const { gst_video_codec_frame_unref(frame); }
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

Owned<AVCodecContext> open_decoder(AVCodecID codec, int threads) {
  Owned<AVCodecContext> context(avcodec_alloc_context3(avcodec_find_decoder(codec)));
  context->thread_count = threads;
  context->max_pixels = std::int64_t{largest_side} * largest_side;
  context->log_level_offset = AV_LOG_TRACE;  // damage is reported on the bus, not printed
  if (avcodec_open2(context.get(), nullptr, nullptr) < 0)
    throw Error("libavcodec cannot decode this {} stream", avcodec_get_name(codec));
  return context;
}

// Null if it gives no whole picture by itself.
Owned<AVFrame> decode_alone(const Packet& keyframe) {
  const auto context = open_decoder(av::codec_id(keyframe.codec), 1);
  Owned<AVFrame> picture(av_frame_alloc());
  avcodec_send_packet(context.get(), av::copy_packet(keyframe.bytes).get());
  avcodec_send_packet(context.get(), nullptr);
  const bool is_whole =
      avcodec_receive_frame(context.get(), picture.get()) >= 0 && picture->pict_type == AV_PICTURE_TYPE_I;
  return is_whole ? std::move(picture) : nullptr;
}

class H26xDecoder final : public Element {
 public:
  H26xDecoder(GstElement* self, const Keys& keys) : Element(self, keys), base_(GST_VIDEO_DECODER(self)) {
    gst_video_decoder_set_needs_format(base_, TRUE);
    gst_video_decoder_set_use_default_pad_acceptcaps(base_, TRUE);
  }

  void stop() override {
    forget();
    vigil_.reset();
    context_.reset();
    input_.reset();
  }

  [[nodiscard]] bool ended_on_damage() const { return last_damaged_ >= 0 && last_damaged_ == last_sent_; }

  static void override_methods(gpointer klass);

 private:
  struct Held {
    PacketPtr packet;
    std::int64_t number;  // of its frame
  };

  // A frame for which libavcodec may give no picture. Without one of its own, it then repeats the last.
  struct Owed {
    std::int64_t number;
    Pixels shown;
    Owned<AVFrame> picture;
  };

  template <typename Action>
  static GstFlowReturn flow_of(GstVideoDecoder* self, const Action& action) {
    auto& decoder = of<H26xDecoder>(self);
    auto flow = GST_FLOW_ERROR;
    decoder.guard([&] { flow = action(decoder); });
    return flow;
  }

  GstFlowReturn configure(GstVideoCodecState* state);
  GstFlowReturn decode(const GstVideoCodecFrame& frame);
  GstFlowReturn economise(const PacketPtr& packet, std::int64_t number);
  GstFlowReturn pass_over(Owned<AVFrame> picture, const Held& keyframe);
  GstFlowReturn catch_up();
  GstFlowReturn send(AVPacket& packet, std::int64_t number);
  GstFlowReturn drain();
  GstFlowReturn empty_decoder();
  void forget();
  GstFlowReturn output_pictures();
  GstFlowReturn output(const AVFrame& picture);
  GstFlowReturn give(Owned<GstVideoCodecFrame> frame, const AVFrame& picture);
  GstFlowReturn give_owed_before(Seconds time);
  GstFlowReturn finish(Owned<GstVideoCodecFrame> frame, Pixels shown);
  void release_before(std::int64_t number);
  void note_damage(std::int64_t number);

  GstVideoDecoder* base_;  // its stream lock guards all below
  Owned<AVCodecContext> context_;
  Owned<GstVideoCodecState> input_;
  GstVideoInfo format_{};  // as announced downstream
  bool reads_strides_ = false;
  std::int64_t last_sent_ = -1;
  std::int64_t last_damaged_ = -1;
  std::optional<Vigil> vigil_;
  std::vector<Held> held_;  // what libavcodec has yet to get, to go on
  std::multimap<Seconds, Owed> owed_;
  Ref<GstBuffer> last_picture_;
  Clock::time_point catching_up_until_;
};

void H26xDecoder::override_methods(gpointer klass) {
  auto* methods = GST_VIDEO_DECODER_CLASS(klass);
  methods->set_format = [](GstVideoDecoder* self, GstVideoCodecState* state) -> gboolean {
    return flow_of(self, [&](H26xDecoder& decoder) { return decoder.configure(state); }) == GST_FLOW_OK;
  };
  methods->handle_frame = [](GstVideoDecoder* self, GstVideoCodecFrame* frame) {
    const Owned<GstVideoCodecFrame> owned(frame);
    return flow_of(self, [&](H26xDecoder& decoder) { return decoder.decode(*owned); });
  };
  methods->drain =
      methods->finish = [](GstVideoDecoder* self) { return flow_of(self, std::mem_fn(&H26xDecoder::drain)); };
  methods->flush = [](GstVideoDecoder* self) -> gboolean {
    of<H26xDecoder>(self).forget();
    return TRUE;
  };
  methods->decide_allocation = [](GstVideoDecoder* self, GstQuery* query) {
    of<H26xDecoder>(self).reads_strides_ = gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return GST_VIDEO_DECODER_CLASS(g_type_class_peek(GST_TYPE_VIDEO_DECODER))->decide_allocation(self, query);
  };
}

GstFlowReturn H26xDecoder::configure(GstVideoCodecState* state) {
  const bool is_h264 = gst_structure_has_name(gst_caps_get_structure(state->caps, 0), "video/x-h264");
  const AVCodecID codec = is_h264 ? AV_CODEC_ID_H264 : AV_CODEC_ID_HEVC;

  // Caps also change for trifles, in the middle of a group of pictures, where starting anew would lose frames.
  const bool goes_on = context_ && context_->codec_id == codec;
  goes_on ? catch_up() : drain();
  if (vigil_) vigil_->wake();
  input_.reset(gst_video_codec_state_ref(state));
  format_ = {};
  if (goes_on) return GST_FLOW_OK;

  context_.reset();
  context_ = open_decoder(codec, settings().integer("max_threads"));
  return GST_FLOW_OK;
}

GstFlowReturn H26xDecoder::decode(const GstVideoCodecFrame& frame) {
  if (!context_) return GST_FLOW_NOT_NEGOTIATED;
  if (const auto* meta = find_meta<PacketMeta>(frame.input_buffer); meta != nullptr && meta->watch) {
    if (!vigil_) vigil_.emplace(meta->watch);
    return economise(PacketPtr(meta->decoded.packet), frame.system_frame_number);
  }
  const Owned<AVPacket> packet(av_packet_alloc());
  if (av_new_packet(packet.get(), static_cast<int>(gst_buffer_get_size(frame.input_buffer))) < 0)
    throw std::bad_alloc();
  gst_buffer_extract(frame.input_buffer, 0, packet->data, packet->size);
  return send(*packet, frame.system_frame_number);
}

GstFlowReturn H26xDecoder::economise(const PacketPtr& packet, std::int64_t number) {
  auto step = vigil_->step(*packet);
  if (step == Vigil::Step::compare) {
    auto picture = decode_alone(*packet);
    const auto image = picture ? std::optional(image_of(*picture, *input_)) : std::nullopt;
    if (!vigil_->differs(image ? &*image : nullptr)) return pass_over(std::move(picture), {packet, number});
    step = Vigil::Step::decode_some;
  }
  if (step != Vigil::Step::decode) owed_.emplace(packet->time, Owed{number, Pixels::skipped});
  context_->skip_frame = step == Vigil::Step::decode ? AVDISCARD_DEFAULT : AVDISCARD_NONREF;
  held_.push_back({packet, number});
  if (step != Vigil::Step::hold) return catch_up();

  // A keyframe may be followed by frames that are shown before it, so it has waited for one that is not.
  const auto key = std::ranges::find_if(owed_, [](const auto& entry) { return entry.second.picture != nullptr; });
  if (key == owed_.end()) return GST_FLOW_OK;
  if (key->first > packet->time) owed_.find(packet->time)->second.shown = Pixels::quiet;
  return key->first < packet->time ? give_owed_before(key->first + Seconds(1e-6)) : GST_FLOW_OK;
}

GstFlowReturn H26xDecoder::pass_over(Owned<AVFrame> picture, const Held& keyframe) {
  catching_up_until_ = Clock::now() + limits::catching_up;
  const GstFlowReturn flow = empty_decoder();
  for (auto& [time, owed] : owed_) owed.shown = Pixels::quiet;
  owed_.emplace(keyframe.packet->time, Owed{keyframe.number, Pixels::own, std::move(picture)});
  held_ = {keyframe};
  return flow == GST_FLOW_OK ? give_owed_before(keyframe.packet->time) : flow;
}

GstFlowReturn H26xDecoder::catch_up() {
  if (held_.size() > 1) catching_up_until_ = Clock::now() + limits::catching_up;
  for (const auto& [packet, number] : std::exchange(held_, {})) {
    if (const auto flow = send(*av::copy_packet(packet->bytes), number); flow != GST_FLOW_OK) return flow;
  }
  return GST_FLOW_OK;
}

GstFlowReturn H26xDecoder::send(AVPacket& packet, std::int64_t number) {
  packet.pts = last_sent_ = number;  // comes back on the picture
  if (packet.size > 0 && avcodec_send_packet(context_.get(), &packet) < 0) note_damage(last_sent_);
  release_before(last_sent_ - longest_delay);
  return output_pictures();
}

GstFlowReturn H26xDecoder::drain() {
  if (!context_) return GST_FLOW_OK;
  GstFlowReturn flow = catch_up();
  if (flow == GST_FLOW_OK) flow = empty_decoder();
  if (flow == GST_FLOW_OK) flow = give_owed_before(Seconds::max());
  forget();
  release_before(last_sent_ + 1);
  return flow;
}

GstFlowReturn H26xDecoder::empty_decoder() {
  avcodec_send_packet(context_.get(), nullptr);
  const GstFlowReturn flow = output_pictures();
  avcodec_flush_buffers(context_.get());
  return flow;
}

void H26xDecoder::forget() {
  if (context_) avcodec_flush_buffers(context_.get());
  if (vigil_) vigil_->wake();
  held_.clear();
  owed_.clear();
  last_picture_.reset();
}

GstFlowReturn H26xDecoder::output_pictures() {
  const Owned<AVFrame> picture(av_frame_alloc());
  GstFlowReturn flow = GST_FLOW_OK;
  // Pictures are taken even when downstream wants none, or libavcodec would refuse the next packet.
  for (guint32 errors = 0; errors < longest_delay;) {
    const int status = avcodec_receive_frame(context_.get(), picture.get());
    if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) break;
    if (status < 0 || picture->decode_error_flags != 0) note_damage(status < 0 ? last_sent_ : picture->pts);
    if (status < 0) {
      ++errors;
    } else if (flow == GST_FLOW_OK) {
      flow = output(*picture);
    }
  }
  return flow;
}

GstFlowReturn H26xDecoder::output(const AVFrame& picture) {
  Owned<GstVideoCodecFrame> frame(gst_video_decoder_get_frame(base_, static_cast<int>(picture.pts)));
  if (!frame) return GST_FLOW_OK;
  if (const auto* meta = vigil_ && vigil_->economises() ? find_meta<PacketMeta>(frame->input_buffer) : nullptr) {
    const Seconds time = meta->decoded.packet->time;
    std::erase_if(owed_, [&](const auto& entry) { return entry.second.number == picture.pts; });
    if (const auto flow = give_owed_before(time); flow != GST_FLOW_OK) return flow;
    vigil_->see(image_of(picture, *input_), time);
  }
  // All that was sent before a key picture is shown before it.
  if (GST_VIDEO_CODEC_FRAME_IS_SYNC_POINT(frame.get()) && picture.pict_type == AV_PICTURE_TYPE_I)
    release_before(picture.pts);
  return give(std::move(frame), picture);
}

GstFlowReturn H26xDecoder::give(Owned<GstVideoCodecFrame> frame, const AVFrame& picture) {
  const GstVideoInfo format = describe_picture(picture, *input_);
  if (format_.finfo == nullptr || !gst_video_info_is_equal(&format, &format_)) {
    const Owned<GstVideoCodecState> state(
        gst_video_decoder_set_output_state(base_, format.finfo->format, format.width, format.height, input_.get()));
    state->info = format;
    if (!gst_video_decoder_negotiate(base_)) {
      return GST_PAD_IS_FLUSHING(GST_VIDEO_DECODER_SRC_PAD(base_)) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
    }
    format_ = format;
  }
  if (gst_pad_check_reconfigure(GST_VIDEO_DECODER_SRC_PAD(base_))) gst_video_decoder_negotiate(base_);
  frame->output_buffer = (reads_strides_ ? wrap_picture : copy_picture)(picture, format).release();
  if (vigil_ && vigil_->economises()) last_picture_.reset(gst_buffer_copy(frame->output_buffer));
  return finish(std::move(frame), Pixels::own);
}

GstFlowReturn H26xDecoder::give_owed_before(Seconds time) {
  GstFlowReturn flow = GST_FLOW_OK;
  while (flow == GST_FLOW_OK && !owed_.empty() && owed_.begin()->first < time) {
    const Owed owed = std::move(owed_.extract(owed_.begin()).mapped());
    Owned<GstVideoCodecFrame> frame(gst_video_decoder_get_frame(base_, static_cast<int>(owed.number)));
    if (frame && owed.picture) {
      flow = give(std::move(frame), *owed.picture);
    } else if (frame && last_picture_) {
      frame->output_buffer = gst_buffer_copy(last_picture_.get());
      flow = finish(std::move(frame), owed.shown);
    }
  }
  return flow;
}

// The base class copies the packet's meta to the picture.
GstFlowReturn H26xDecoder::finish(Owned<GstVideoCodecFrame> frame, Pixels shown) {
  if (auto* meta = vigil_ && vigil_->economises() ? find_meta<PacketMeta>(frame->input_buffer) : nullptr) {
    meta->shown = shown;
    meta->held = std::max<Seconds>(std::chrono::system_clock::now() - meta->decoded.packet->utc, {});
    meta->catching_up_until = catching_up_until_;
  }
  return gst_video_decoder_finish_frame(base_, frame.release());
}

void H26xDecoder::release_before(std::int64_t number) {
  while (Owned<GstVideoCodecFrame> oldest{gst_video_decoder_get_oldest_frame(base_)}) {
    if (std::cmp_greater_equal(oldest->system_frame_number, number)) break;
    gst_video_decoder_release_frame(base_, oldest.release());
  }
}

void H26xDecoder::note_damage(std::int64_t number) {
  if (last_damaged_ < 0) GST_ELEMENT_WARNING(self(), STREAM, DECODE, ("some frames are damaged"), (nullptr));
  last_damaged_ = std::max(last_damaged_, number);
}

}  // namespace

const ElementType& h26x_decoder_type() {
  static const Keys keys{{"max_threads", Kind::integer, "1", "Threads that decode", 1, 64}};
  static const ElementType type{.name = "foveah26xdec",
                                .parent = GST_TYPE_VIDEO_DECODER,
                                .category = "Codec/Decoder/Video",
                                .description = "Decodes H.264 and H.265 with libavcodec, without copying frames",
                                .keys = keys,
                                .create = ElementType::make<H26xDecoder>,
                                .sink_caps =
                                    [] {
                                      return gst_caps_from_string(
                                          "video/x-h264, alignment=au, stream-format=byte-stream;"
                                          "video/x-h265, alignment=au, stream-format=byte-stream");
                                    },
                                .src_caps = sampled_video_caps,
                                .override_methods = H26xDecoder::override_methods};
  return type;
}

bool ended_on_damage(GstElement* element) {
  return element != nullptr && G_OBJECT_TYPE(element) == gtype_of(h26x_decoder_type()) &&
         Element::of<H26xDecoder>(element).ended_on_damage();
}

}  // namespace fovea::gst
