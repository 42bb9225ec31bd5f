#pragma once

#include "framework/effort/watch.hpp"
#include "framework/video/packet_ring.hpp"
#include "plugins/base/ref.hpp"

namespace fovea::gst {

// Copies the H.264, H.265 or JPEG packets that enter a decoder into the ring, and marks each with its place there. The
// decoder hands the mark on to the frame. With `instead`, that is called for each packet, and the decoder gets none.
void tap_packets(GstPad* decoder_sink, std::shared_ptr<PacketRing> ring, std::shared_ptr<Watch> watch,
                 std::function<void()> instead = {});

}  // namespace fovea::gst
