#pragma once

#include "framework/image/image.hpp"
#include "framework/video/packet_ring.hpp"

struct AVCodecContext;

namespace fovea {

// Turns pictures into H.264, each at once and without B-frames.
class Encoder {
 public:
  // The picture is upright NV12 or I420 with even sides. A keyframe comes every two seconds, at a change of format and
  // when asked for. Throws Error if FFmpeg has no encoder.
  Packet encode(const Image& picture, Seconds time, std::chrono::system_clock::time_point utc, bool key = false);

 private:
  void open(const Image& picture);

  std::shared_ptr<AVCodecContext> context_;
  std::int64_t count_ = 0;
  Seconds time_{};  // it goes on after a seek
  Seconds last_given_{};
  Seconds duration_{0.04};
  Seconds key_time_{};
};

}  // namespace fovea
