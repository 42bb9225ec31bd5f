#include "framework/video/packet_ring.hpp"

#include <algorithm>
#include <utility>

namespace fovea {

Seconds PacketRing::time_of(const Packet& packet, std::optional<Seconds> stamp) {
  constexpr Seconds clock_slack{5};
  constexpr int deepest_reordering = 16;
  const auto now = Clock::now();
  const Seconds silence = live_ ? now - std::exchange(last_arrival_, now) : Seconds();
  const Seconds expected = count_ == 0 ? Seconds() : latest_time_ + std::max(packet.duration, silence);
  Seconds time = stamp && offset_ ? *stamp + *offset_ : expected;
  const Seconds earliest =
      latest_time_ - (packet.key ? Seconds() : std::max(Seconds(1), deepest_reordering * packet.duration));
  if (time <= earliest || time == last_time_ || (live_ && time > expected + clock_slack)) time = expected;
  if (stamp && time == expected) offset_ = time - *stamp;
  latest_time_ = std::max(latest_time_, time);
  return last_time_ = time;
}

PacketPtr PacketRing::add(Packet packet, std::optional<Seconds> stamp) {
  const std::scoped_lock lock(mutex_);
  packet.time = time_of(packet, stamp);
  packet.number = count_++;
  bytes_ += packet.bytes.size();
  trim(packet.key);
  PacketPtr added = packets_.emplace_back(std::make_shared<const Packet>(std::move(packet)));
  for (const Listener& listener : listeners_) listener(added);
  return added;
}

void PacketRing::trim(bool before_keyframe) {
  const auto is_held = [](const PacketPtr& packet) { return packet.use_count() > 1; };
  std::ptrdiff_t spent = 0;
  if (before_keyframe) {
    const auto held = std::ranges::find_if(std::as_const(packets_), is_held);
    const auto end = held == packets_.cend() ? held : held + 1;
    const auto kept = held == end ? end : keyframe_before(end);
    spent = std::min(kept, held) - packets_.cbegin();
  }
  for (; !packets_.empty() && (spent > 0 || bytes_ > most_bytes_); --spent) {
    bytes_ -= packets_.front()->bytes.size();
    packets_.pop_front();
  }
}

void PacketRing::restart() {
  const std::scoped_lock lock(mutex_);
  offset_.reset();
}

PacketPtr PacketRing::newest() const {
  const std::scoped_lock lock(mutex_);
  return packets_.empty() ? nullptr : packets_.back();
}

PacketRing::Place PacketRing::after(const Packet& packet) const {
  return std::ranges::upper_bound(packets_, packet.number, {}, &Packet::number);
}

// `end` if there is none.
PacketRing::Place PacketRing::keyframe_before(const Place& end) const {
  const auto found = std::find_if(std::reverse_iterator(end), packets_.crend(), std::mem_fn(&Packet::key));
  return found == packets_.crend() ? end : found.base() - 1;
}

std::vector<PacketPtr> PacketRing::needed(const Packet* had, const Packet& last) const {
  const std::scoped_lock lock(mutex_);
  const auto end = after(last);
  const bool goes_on = had != nullptr && !packets_.empty() && had->number + 1 >= packets_.front()->number;
  return {goes_on ? std::min(after(*had), end) : keyframe_before(end), end};
}

std::shared_ptr<void> PacketRing::listen(Listener listener) {
  const std::scoped_lock lock(mutex_);
  std::ranges::for_each(packets_, listener);
  const auto place = listeners_.insert(listeners_.end(), std::move(listener));
  return {this, [self = shared_from_this(), place](void* /*ring*/) {
            const std::scoped_lock held(self->mutex_);
            self->listeners_.erase(place);
          }};
}

}  // namespace fovea
