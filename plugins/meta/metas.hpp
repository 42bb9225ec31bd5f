// What Fovea attaches to buffers. A copy of a buffer gets its own copy of each, and videoscale, videocrop and videoflip
// move their boxes with the picture.
#pragma once

#include <gst/gst.h>

#include <memory>
#include <vector>

#include <map>
#include "framework/effort/glance.hpp"
#include "framework/effort/watch.hpp"
#include "framework/model/pass.hpp"
#include "framework/result/result.hpp"
#include "framework/video/packet_ring.hpp"

namespace fovea {
class Gallery;
}

namespace fovea::gst {

// The frame's result, with boxes in the buffer's pixels.
struct ResultMeta {
  static constexpr const char* name = "FoveaResultMeta";

  FrameResult result;
  size_t standard_entries = 0;        // of the buffer's standard analytics meta that the result already holds
  std::map<int, guint> standard_ids;  // of the objects there, by their own
  bool is_still = false;              // and so not one of many frames of its size
  std::vector<ModelGlance> glances;   // for the tracker

  void move(const Affine& map, const Rect& bounds) {
    result.move(map, bounds);
    for (ModelGlance& each : glances) each.to_frame = each.to_frame.then(map);
  }
};

// Finished jobs whose outputs are not decoded yet.
struct JobsMeta {
  static constexpr const char* name = "FoveaJobsMeta";

  struct Entry {
    std::shared_ptr<const Pass> pass;
    std::vector<std::pair<Affine, Rect>> moves;  // of the picture, since the jobs saw it
    bool exported = false;                       // as standard tensors, for another decoder
    std::shared_ptr<const Gallery> gallery;      // may be null
    std::shared_ptr<const Glance> glance;        // null at full effort
  };
  std::vector<Entry> entries;

  void move(const Affine& map, const Rect& bounds) {
    for (auto& entry : entries) entry.moves.emplace_back(map, bounds);
  }
};

// The frame's pyramid, which copies of the buffer share.
struct PyramidMeta {
  static constexpr const char* name = "FoveaPyramidMeta";

  PyramidPlan plan;  // outlasts the pyramid
  std::shared_ptr<const Pyramid> pyramid;
  std::vector<const GstMemory*> memories;  // that it was made for, and holds

  void move(const Affine& /*map*/, const Rect& /*bounds*/) { pyramid.reset(); }
};

// The compressed packets that a frame stands for.
struct PacketMeta {
  static constexpr const char* name = "FoveaPacketMeta";

  PacketPlace decoded;
  PacketPlace recorded;               // the same, unless the camera has a stream of its own for that
  std::shared_ptr<GstBuffer> pixels;  // shares the memory that the source gave, so whoever writes gets other memory
  std::shared_ptr<Watch> watch;       // of the decoder; may be null
  Pixels shown = Pixels::own;
  Seconds held{};                       // by the decoder, on the clock
  Clock::time_point catching_up_until;  // until then it is one of a burst, and is not to be dropped

  void move(const Affine& /*map*/, const Rect& /*bounds*/) { pixels = nullptr; }
};

// Null if the buffer has none.
template <typename T>
T* find_meta(GstBuffer* buffer);

// These need a writable buffer.
template <typename T>
T& add_meta(GstBuffer* buffer, T value);
template <typename T>
void remove_meta(GstBuffer* buffer);

// Whether it has outputs that only foveapostprocess can read.
bool has_undecoded_outputs(GstBuffer* buffer);

// Null unless the frame still is what its packets show: not drawn on, blurred, converted or scaled.
const PacketMeta* own_packets(GstBuffer* frame);

// Whose pixels the frame has.
Pixels pixels_of(GstBuffer* frame);
// Tells the decoder that the frame came from, if that can economise.
void ask_decoder(GstBuffer* frame, Watch::Wish wish);
bool is_catching_up(GstBuffer* frame);

}  // namespace fovea::gst
