#include "framework/video/encoder.hpp"

extern "C" {
#include <libavutil/opt.h>
}

#include "framework/support/error.hpp"
#include "framework/video/libav.hpp"

namespace fovea {
namespace {

constexpr Seconds key_interval{2};

AVPixelFormat format_of(const Image& picture) {
  return is_i420(picture) ? AV_PIX_FMT_YUV420P : AV_PIX_FMT_NV12;
}

}  // namespace

void Encoder::open(const Image& picture) {
  av_log_set_level(AV_LOG_QUIET);  // failures are thrown, and x264 speaks through a context of its own
  const AVCodec* codec = avcodec_find_encoder_by_name("libx264");
  if (codec == nullptr) throw Error("this FFmpeg cannot encode H.264; install one that is built with x264");
  av::Owned<AVCodecContext> context(avcodec_alloc_context3(codec));
  context->width = picture.geometry.stored.width;
  context->height = picture.geometry.stored.height;
  context->pix_fmt = format_of(picture);
  context->time_base = {1, av::ticks_a_second};
  context->framerate = {25, 1};  // for the rate control only
  context->sample_aspect_ratio = av_d2q(picture.geometry.pixel_aspect, 1000);
  context->color_range = picture.colour.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  context->colorspace = std::abs(picture.colour.kr - bt709.kr) < 0.01
                            ? AVCOL_SPC_BT709
                            : (picture.colour.kr > 0.28 ? AVCOL_SPC_SMPTE170M : AVCOL_SPC_BT2020_NCL);
  context->thread_count = 1;
  av_opt_set_from_string(context->priv_data, "preset=superfast:tune=zerolatency:crf=25:forced-idr=1", nullptr, "=",
                         ":");
  if (const int status = avcodec_open2(context.get(), codec, nullptr); status < 0) {
    throw Error("cannot encode {}x{} pictures: {}", context->width, context->height, av::error_text(status));
  }
  context_ = std::move(context);
}

Packet Encoder::encode(const Image& picture, Seconds time, std::chrono::system_clock::time_point utc, bool key) {
  const Size size = picture.geometry.stored;
  if (!context_ || size != Size{context_->width, context_->height} || format_of(picture) != context_->pix_fmt)
    open(picture);
  const Seconds step = time - std::exchange(last_given_, time);
  if (count_ > 0 && step > Seconds()) duration_ = step;
  if (count_ > 0) time_ += duration_;

  const av::Owned<AVFrame> frame(av_frame_alloc());
  frame->width = size.width;
  frame->height = size.height;
  frame->format = context_->pix_fmt;
  frame->color_range = context_->color_range;
  frame->pts = av::ticks(time_);
  if (key || time_ - key_time_ >= key_interval) frame->pict_type = AV_PICTURE_TYPE_I;
  for (int plane = 0; plane < (is_i420(picture) ? 3 : 2); ++plane) {
    frame->data[plane] = const_cast<std::uint8_t*>(picture.components[plane].plane);
    frame->linesize[plane] = static_cast<int>(picture.components[plane].row_stride);
  }
  // With a buffer of its own the frame is not copied. The encoder has let go of it when it gives the packet.
  frame->buf[0] = av_buffer_create(frame->data[0], 1, [](void*, std::uint8_t*) {}, nullptr, AV_BUFFER_FLAG_READONLY);
  const av::Owned<AVPacket> packet(av_packet_alloc());
  int status = avcodec_send_frame(context_.get(), frame.get());
  if (status >= 0) status = avcodec_receive_packet(context_.get(), packet.get());
  if (status < 0) throw Error("cannot encode a picture: {}", av::error_text(status));
  key = (packet->flags & AV_PKT_FLAG_KEY) != 0;
  if (key) key_time_ = time_;
  return {count_++,
          time_,
          std::min(duration_, Seconds(1)),
          key,
          Codec::h264,
          size,
          utc,
          {packet->data, packet->data + packet->size}};
}

}  // namespace fovea
