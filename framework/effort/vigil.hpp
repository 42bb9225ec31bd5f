#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "framework/effort/changes.hpp"
#include "framework/effort/watch.hpp"
#include "framework/video/packet_ring.hpp"

namespace fovea {

// Tells the decoder of one stream when the scene is quiet enough to hold its packets, and when it no longer is.
class Vigil {
 public:
  enum class Step : std::uint8_t {
    decode,       // what is held, and then this packet
    decode_some,  // the same, but for frames that nothing refers to
    hold,
    compare,  // a keyframe: `differs` decides between the held frames' decoding and their passing over
  };

  explicit Vigil(std::shared_ptr<Watch> watch) : watch_(std::move(watch)) {}

  // For each packet, in the order of decoding.
  Step step(const Packet& packet);
  // For each frame that is decoded in its turn.
  void see(const Image& picture, Seconds time);
  // For a keyframe that was decoded ahead of the held packets. Null if it cannot be, as with intra refresh.
  bool differs(const Image* keyframe);
  // After a seek, or with a new format.
  void wake();

  [[nodiscard]] bool economises() const { return watch_->economises; }

 private:
  struct Sample {
    Seconds time;
    size_t bytes;
  };

  void hear_wishes();
  bool has_changed(const Image& picture);
  void learn_sizes();

  std::shared_ptr<Watch> watch_;
  Seconds time_{};                      // of the latest packet
  std::optional<Seconds> awake_until_;  // empty before the first
  Seconds whole_until_{};               // every frame is wanted
  Seconds decoded_{};                   // of the latest picture, which lags the packets
  Seconds seen_{};
  bool holds_ = false;
  bool was_busy_ = false;  // since the last comparison
  Changes changes_;
  struct Restless {
    int count = 0;
    Seconds last{};
  };
  std::vector<Restless> restless_;  // by cell: its changes that were no object's
  std::deque<Sample> unproven_;     // packets that are not known to be quiet yet
  std::deque<size_t> quiet_sizes_;
  size_t jump_ = 0;  // a larger packet shows that something happens
};

}  // namespace fovea
