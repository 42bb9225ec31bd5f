#pragma once

#include <map>
#include <vector>

#include "framework/effort/vigil.hpp"
#include "framework/video/libav.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea::gst {

// Holds back the packets of a quiet scene, and sees to it that every frame still leaves the decoder, in its turn.
// Frames are named by the decoder's numbers.
class Economy {
 public:
  class Decoder {
   public:
    virtual ~Decoder() = default;

    virtual GstFlowReturn send(AVPacket& packet, std::int64_t number) = 0;
    virtual void skip_unreferenced(bool skips) = 0;
    // Gives out the pictures that it still has. The next packet must be a keyframe.
    virtual GstFlowReturn empty() = 0;
    // A null picture repeats the last one.
    virtual GstFlowReturn give(std::int64_t number, const AVFrame* picture, Pixels shown) = 0;
    [[nodiscard]] virtual Image image(const AVFrame& picture) const = 0;
  };

  Economy(Decoder& decoder, std::shared_ptr<Watch> watch) : decoder_(decoder), vigil_(std::move(watch)) {}

  // For each packet, in the order of decoding.
  GstFlowReturn take(const PacketPtr& packet, std::int64_t number);
  // Before a decoded picture is given out.
  GstFlowReturn make_way(const AVFrame& picture, Seconds time);
  // Decodes what is held.
  GstFlowReturn catch_up();
  GstFlowReturn give_owed_before(Seconds time);
  void mark(PacketMeta& meta, Pixels shown) const;
  void wake() { vigil_.wake(); }
  void forget();

  [[nodiscard]] bool is_on() const { return vigil_.economises(); }

 private:
  struct Held {
    PacketPtr packet;
    std::int64_t number;
  };

  // A frame for which the decoder may give no picture.
  struct Owed {
    std::int64_t number;
    Pixels shown;
    av::Owned<AVFrame> picture;
  };

  GstFlowReturn pass_over(av::Owned<AVFrame> picture, const Held& keyframe);

  Decoder& decoder_;
  Vigil vigil_;
  std::vector<Held> held_;  // what the decoder has yet to get, to go on
  std::multimap<Seconds, Owed> owed_;
  Clock::time_point catching_up_until_;
};

}  // namespace fovea::gst
