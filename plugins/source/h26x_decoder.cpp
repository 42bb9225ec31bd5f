#include "plugins/source/h26x_decoder.hpp"

#include <gst/video/gstvideodecoder.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "framework/image/geometry.hpp"
#include "framework/support/error.hpp"
#include "framework/video/libav.hpp"
#include "plugins/base/video.hpp"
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

class H26xDecoder final : public Element {
 public:
  H26xDecoder(GstElement* self, const Keys& keys) : Element(self, keys), base_(GST_VIDEO_DECODER(self)) {
    gst_video_decoder_set_needs_format(base_, TRUE);
    gst_video_decoder_set_use_default_pad_acceptcaps(base_, TRUE);
  }

  void stop() override {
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
  GstFlowReturn drain();
  GstFlowReturn output_pictures();
  GstFlowReturn output(const AVFrame& picture);
  void release_before(std::int64_t number);
  void note_damage(std::int64_t number);

  GstVideoDecoder* base_;  // its stream lock guards all below
  Owned<AVCodecContext> context_;
  Owned<GstVideoCodecState> input_;
  GstVideoInfo format_{};  // as announced downstream
  bool reads_strides_ = false;
  std::int64_t last_sent_ = -1;
  std::int64_t last_damaged_ = -1;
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
    if (const auto& context = of<H26xDecoder>(self).context_) avcodec_flush_buffers(context.get());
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
  if (!goes_on) drain();
  input_.reset(gst_video_codec_state_ref(state));
  format_ = {};
  if (goes_on) return GST_FLOW_OK;

  context_.reset(avcodec_alloc_context3(avcodec_find_decoder(codec)));
  context_->thread_count = settings().integer("max_threads");
  context_->max_pixels = std::int64_t{largest_side} * largest_side;
  context_->log_level_offset = AV_LOG_TRACE;  // damage is reported on the bus, not printed
  if (avcodec_open2(context_.get(), nullptr, nullptr) < 0) {
    context_.reset();
    throw Error("libavcodec cannot decode this {} stream", avcodec_get_name(codec));
  }
  return GST_FLOW_OK;
}

GstFlowReturn H26xDecoder::decode(const GstVideoCodecFrame& frame) {
  if (!context_) return GST_FLOW_NOT_NEGOTIATED;
  const Owned<AVPacket> packet(av_packet_alloc());
  if (av_new_packet(packet.get(), static_cast<int>(gst_buffer_get_size(frame.input_buffer))) < 0)
    throw std::bad_alloc();
  gst_buffer_extract(frame.input_buffer, 0, packet->data, packet->size);
  packet->pts = last_sent_ = frame.system_frame_number;  // comes back on the picture
  if (packet->size > 0 && avcodec_send_packet(context_.get(), packet.get()) < 0) note_damage(last_sent_);
  release_before(last_sent_ - longest_delay);
  return output_pictures();
}

GstFlowReturn H26xDecoder::drain() {
  if (!context_) return GST_FLOW_OK;
  avcodec_send_packet(context_.get(), nullptr);
  const GstFlowReturn flow = output_pictures();
  avcodec_flush_buffers(context_.get());
  release_before(last_sent_ + 1);
  return flow;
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
  // All that was sent before a key picture is shown before it.
  if (GST_VIDEO_CODEC_FRAME_IS_SYNC_POINT(frame.get()) && picture.pict_type == AV_PICTURE_TYPE_I)
    release_before(picture.pts);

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
