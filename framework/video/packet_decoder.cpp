#include "framework/video/packet_decoder.hpp"

#include "framework/support/error.hpp"
#include "framework/video/libav.hpp"

namespace fovea {
namespace {

Image to_image(const std::shared_ptr<AVFrame>& frame) {
  if (frame->format != AV_PIX_FMT_YUV420P && frame->format != AV_PIX_FMT_YUVJ420P)
    throw Error("a picture is not 8-bit 4:2:0");
  const bool is_709 =
      frame->colorspace == AVCOL_SPC_UNSPECIFIED ? frame->height > 576 : frame->colorspace == AVCOL_SPC_BT709;
  Colour colour = is_709 ? bt709 : bt601;
  colour.full_range = frame->color_range == AVCOL_RANGE_JPEG;
  Image image = i420_image({frame->data[0], frame->data[1], frame->data[2]}, {frame->width, frame->height},
                           frame->linesize[0], frame->linesize[1], colour);
  if (frame->sample_aspect_ratio.num > 0) image.geometry.pixel_aspect = av_q2d(frame->sample_aspect_ratio);
  image.owner = frame;
  return image;
}

}  // namespace

std::vector<PacketDecoder::Picture> PacketDecoder::decode(const Packet* packet) {
  if (packet != nullptr && (!context_ || context_->codec_id != av::codec_id(packet->codec)))
    context_ = av::open_decoder(av::codec_id(packet->codec));
  if (!context_) return {};
  const auto copy = packet != nullptr ? av::copy_packet(packet->bytes) : nullptr;
  if (copy) copy->pts = packet->number;
  if (const int status = avcodec_send_packet(context_.get(), copy.get()); status < 0)
    throw Error("a picture is damaged: {}", av::error_text(status));
  std::vector<Picture> pictures;
  while (true) {
    const std::shared_ptr<AVFrame> frame(av_frame_alloc(), av::Free());
    if (avcodec_receive_frame(context_.get(), frame.get()) < 0) break;
    pictures.push_back({frame->pts, to_image(frame)});
  }
  if (packet == nullptr) context_.reset();
  return pictures;
}

}  // namespace fovea
