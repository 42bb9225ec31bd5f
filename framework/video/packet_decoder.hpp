#pragma once

#include "framework/image/image.hpp"
#include "framework/video/packet_ring.hpp"

struct AVCodecContext;

namespace fovea {

// Decodes the packets of one stream of 8-bit 4:2:0 video.
class PacketDecoder {
 public:
  struct Picture {
    std::int64_t number;  // of its packet
    Image image;
  };

  // The pictures that are ready after this packet, in the order in which they are shown; without a packet, all that
  // are left. Throws Error for one that is damaged or of another format.
  std::vector<Picture> decode(const Packet* packet);

 private:
  std::shared_ptr<AVCodecContext> context_;
};

}  // namespace fovea
