#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "framework/image/geometry.hpp"
#include "framework/support/system.hpp"

namespace fovea {

enum class Codec : std::uint8_t { h264, h265, jpeg };

// One compressed picture. H.264 and H.265 have start codes, and their parameter sets before each keyframe.
struct Packet {
  std::int64_t number = 0;  // in the order of decoding, without gaps
  Seconds time{};           // when it is shown; with B-frames that is another order
  Seconds duration{0.04};   // the usual one
  bool key = false;
  Codec codec = Codec::h264;
  Size size;
  std::chrono::system_clock::time_point utc;
  std::string bytes;
  bool has_open_groups =
      false;  // its stream has had keyframes that are only recovery points, at which browsers do not start
};

using PacketPtr = std::shared_ptr<const Packet>;

// The latest packets of a source. It keeps those from the keyframe before the oldest that anyone holds, or else from
// the last keyframe, up to a size. It is thread-safe.
class PacketRing : public std::enable_shared_from_this<PacketRing> {
 public:
  using Listener = std::function<void(const PacketPtr&)>;

  PacketRing(size_t most_bytes, bool live) : most_bytes_(most_bytes), live_(live) {}

  // Numbers and times the packet. Time goes on where stamps are missing, repeat or jump, and for a live source it
  // includes outages.
  PacketPtr add(Packet packet, std::optional<Seconds> stamp);
  // The next stamp is from another clock.
  void restart();

  // Null if there is none.
  [[nodiscard]] PacketPtr newest() const;
  // What a decoder needs in order to show `last`, if it has had all up to `had`, which may be null.
  [[nodiscard]] std::vector<PacketPtr> needed(const Packet* had, const Packet& last) const;
  // Calls `listener` with each packet that it has, and then with each new one, for as long as the
  // result is held. It is called with the ring locked, on the thread that adds.
  [[nodiscard]] std::shared_ptr<void> listen(Listener listener);

 private:
  using Place = std::deque<PacketPtr>::const_iterator;

  [[nodiscard]] Place after(const Packet& packet) const;
  [[nodiscard]] Place keyframe_before(const Place& end) const;
  Seconds time_of(const Packet& packet, std::optional<Seconds> stamp);
  void trim(bool before_keyframe);

  size_t most_bytes_;
  bool live_;
  mutable std::mutex mutex_;  // guards all below
  std::deque<PacketPtr> packets_;
  size_t bytes_ = 0;
  std::list<Listener> listeners_;
  std::int64_t count_ = 0;
  std::optional<Seconds> offset_;
  Seconds last_time_{};
  Seconds latest_time_{};
  Clock::time_point last_arrival_;
};

// A frame's place among the packets of its source.
struct PacketPlace {
  std::shared_ptr<PacketRing> ring;
  PacketPtr packet;
};

}  // namespace fovea
