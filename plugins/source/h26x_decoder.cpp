#include "plugins/source/h26x_decoder.hpp"

#include <gst/video/gstvideodecoder.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "framework/video/libav.hpp"
#include "plugins/base/video.hpp"
#include "plugins/meta/metas.hpp"
#include "plugins/source/av_frame.hpp"
#include "plugins/source/economy.hpp"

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

class H26xDecoder final : public Element, Economy::Decoder {
 public:
  H26xDecoder(GstElement* self, const Keys& keys) : Element(self, keys), base_(GST_VIDEO_DECODER(self)) {
    gst_video_decoder_set_needs_format(base_, TRUE);
    gst_video_decoder_set_use_default_pad_acceptcaps(base_, TRUE);
  }

  void stop() override {
    forget();
    economy_.reset();
    context_.reset();
    input_.reset();
  }

  [[nodiscard]] bool ended_on_damage() const { return last_damaged_ >= 0 && last_damaged_ == last_sent_; }

  static void override_methods(gpointer klass);

 private:
  template <typename Action>
  static GstFlowReturn flow_of(GstVideoDecoder* self, const Action& action) {
    auto& decoder = of<H26xDecoder>(self);
    auto flow = GST_FLOW_ERROR;
    decoder.guard([&] { flow = action(decoder); });
    return flow;
  }

  GstFlowReturn configure(GstVideoCodecState* state);
  GstFlowReturn decode(const GstVideoCodecFrame& frame);
  GstFlowReturn send(AVPacket& packet, std::int64_t number) override;
  void skip_unreferenced(bool skips) override { context_->skip_frame = skips ? AVDISCARD_NONREF : AVDISCARD_DEFAULT; }
  GstFlowReturn drain();
  GstFlowReturn empty() override;
  void forget();
  GstFlowReturn output_pictures();
  GstFlowReturn output(const AVFrame& picture);
  GstFlowReturn give(std::int64_t number, const AVFrame* picture, Pixels shown) override;
  GstFlowReturn announce(const GstVideoInfo& format);
  [[nodiscard]] Image image(const AVFrame& picture) const override { return image_of(picture, *input_); }
  [[nodiscard]] PacketMeta* economised(const GstVideoCodecFrame& frame) const {
    return economy_ && economy_->is_on() ? find_meta<PacketMeta>(frame.input_buffer) : nullptr;
  }
  void release_before(std::int64_t number);
  void note_damage(std::int64_t number);

  GstVideoDecoder* base_;  // its stream lock guards all below
  av::Owned<AVCodecContext> context_;
  Owned<GstVideoCodecState> input_;
  GstVideoInfo format_{};  // as announced downstream
  bool reads_strides_ = false;
  std::int64_t last_sent_ = -1;
  std::int64_t last_damaged_ = -1;
  std::optional<Economy> economy_;
  Ref<GstBuffer> last_picture_;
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
  if (!goes_on) {
    drain();
  } else if (economy_) {
    economy_->catch_up();
    economy_->wake();
  }
  input_.reset(gst_video_codec_state_ref(state));
  format_ = {};
  if (goes_on) return GST_FLOW_OK;

  context_.reset();
  context_ = av::open_decoder(codec, settings().integer("max_threads"));
  return GST_FLOW_OK;
}

GstFlowReturn H26xDecoder::decode(const GstVideoCodecFrame& frame) {
  if (!context_) return GST_FLOW_NOT_NEGOTIATED;
  if (const auto* meta = find_meta<PacketMeta>(frame.input_buffer); meta != nullptr && meta->watch) {
    if (!economy_) economy_.emplace(static_cast<Decoder&>(*this), meta->watch);
    return economy_->take(PacketPtr(meta->decoded.packet), frame.system_frame_number);
  }
  const Owned<AVPacket> packet(av_packet_alloc());
  if (av_new_packet(packet.get(), static_cast<int>(gst_buffer_get_size(frame.input_buffer))) < 0)
    throw std::bad_alloc();
  gst_buffer_extract(frame.input_buffer, 0, packet->data, packet->size);
  return send(*packet, frame.system_frame_number);
}

GstFlowReturn H26xDecoder::send(AVPacket& packet, std::int64_t number) {
  packet.pts = last_sent_ = number;  // comes back on the picture
  if (packet.size > 0 && avcodec_send_packet(context_.get(), &packet) < 0) note_damage(last_sent_);
  release_before(last_sent_ - longest_delay);
  return output_pictures();
}

GstFlowReturn H26xDecoder::drain() {
  if (!context_) return GST_FLOW_OK;
  GstFlowReturn flow = economy_ ? economy_->catch_up() : GST_FLOW_OK;
  if (flow == GST_FLOW_OK) flow = empty();
  if (flow == GST_FLOW_OK && economy_) flow = economy_->give_owed_before(Seconds::max());
  forget();
  release_before(last_sent_ + 1);
  return flow;
}

GstFlowReturn H26xDecoder::empty() {
  avcodec_send_packet(context_.get(), nullptr);
  const GstFlowReturn flow = output_pictures();
  avcodec_flush_buffers(context_.get());
  return flow;
}

void H26xDecoder::forget() {
  if (context_) avcodec_flush_buffers(context_.get());
  if (economy_) economy_->forget();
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
  const Owned<GstVideoCodecFrame> frame(gst_video_decoder_get_frame(base_, static_cast<int>(picture.pts)));
  if (!frame) return GST_FLOW_OK;
  if (const auto* meta = economised(*frame); economy_ && meta != nullptr) {
    if (const auto flow = economy_->make_way(picture, meta->decoded.packet->time); flow != GST_FLOW_OK) return flow;
  }
  // All that was sent before a key picture is shown before it.
  if (GST_VIDEO_CODEC_FRAME_IS_SYNC_POINT(frame.get()) && picture.pict_type == AV_PICTURE_TYPE_I)
    release_before(picture.pts);
  return give(picture.pts, &picture, Pixels::own);
}

GstFlowReturn H26xDecoder::give(std::int64_t number, const AVFrame* picture, Pixels shown) {
  Owned<GstVideoCodecFrame> frame(gst_video_decoder_get_frame(base_, static_cast<int>(number)));
  if (!frame || (picture == nullptr && !last_picture_)) return GST_FLOW_OK;
  if (picture != nullptr) {
    const GstVideoInfo format = describe_picture(*picture, *input_);
    if (const auto flow = announce(format); flow != GST_FLOW_OK) return flow;
    frame->output_buffer = (reads_strides_ ? wrap_picture : copy_picture)(*picture, format).release();
  } else {
    frame->output_buffer = gst_buffer_copy(last_picture_.get());
  }
  // The base class copies the packet's meta to the picture.
  if (auto* meta = economised(*frame); economy_ && meta != nullptr) {
    if (picture != nullptr) last_picture_.reset(gst_buffer_copy(frame->output_buffer));
    economy_->mark(*meta, shown);
  }
  return gst_video_decoder_finish_frame(base_, frame.release());
}

GstFlowReturn H26xDecoder::announce(const GstVideoInfo& format) {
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
  return GST_FLOW_OK;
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
