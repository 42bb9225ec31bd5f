// What the files that use FFmpeg's libraries share. Not a public header.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
}

#include <array>
#include <memory>

#include "framework/support/error.hpp"
#include "framework/video/packet_ring.hpp"

namespace fovea::av {

struct Free {
  void operator()(AVCodecContext* context) const { avcodec_free_context(&context); }
  void operator()(AVCodecParserContext* parser) const { av_parser_close(parser); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(AVFrame* picture) const { av_frame_free(&picture); }
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

inline constexpr int ticks_a_second = 90'000;

inline std::int64_t ticks(Seconds time) {
  return std::llround(time.count() * ticks_a_second);
}

inline AVCodecID codec_id(Codec codec) {
  return std::array{AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_MJPEG}.at(static_cast<size_t>(codec));
}

// Throws Error if libavcodec lacks the codec.
inline Owned<AVCodecContext> open_decoder(AVCodecID codec, int threads = 1) {
  Owned<AVCodecContext> context(avcodec_alloc_context3(avcodec_find_decoder(codec)));
  context->thread_count = threads;
  context->max_pixels = std::int64_t{largest_side} * largest_side;
  context->log_level_offset = AV_LOG_TRACE;  // the caller reports damage
  if (avcodec_open2(context.get(), nullptr, nullptr) < 0)
    throw Error("libavcodec cannot decode this {} stream", avcodec_get_name(codec));
  return context;
}

// A copy, with the padding that the libraries read past the end.
inline Owned<AVPacket> copy_packet(std::string_view bytes) {
  Owned<AVPacket> packet(av_packet_alloc());
  if (av_new_packet(packet.get(), static_cast<int>(bytes.size())) < 0) throw std::bad_alloc();
  bytes.copy(reinterpret_cast<char*>(packet->data), bytes.size());
  return packet;
}

inline std::string error_text(int status) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  return text.data();
}

}  // namespace fovea::av
