#pragma once

#include <set>

#include "framework/wire/message.hpp"
#include "framework/wire/socket.hpp"

namespace fovea::wire {

// The messages of one endpoint, which need not be there yet. One thread uses it.
class Subscriber {
 public:
  // `keys` has client_keys. Throws ConfigError.
  Subscriber(std::string endpoint, Settings keys);

  // Asking again for a topic makes the publisher treat this as a new subscriber.
  void subscribe(const std::string& start);
  void unsubscribe(const std::string& start);

  // Empty if none comes in time. Those that are malformed or too large are dropped and counted.
  std::optional<Message> receive(Seconds patience = {});
  // Statuses come every second. After five without any message this starts on a new socket, and returns true.
  bool renew_if_silent();
  // From then until the next message.
  [[nodiscard]] bool is_silent() const { return is_silent_; }
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

  [[nodiscard]] std::int64_t malformed() const { return malformed_; }
  [[nodiscard]] const std::string& last_flaw() const { return last_flaw_; }
  [[nodiscard]] int descriptor() const { return socket_->descriptor(); }

 private:
  std::string endpoint_;
  Settings keys_;
  std::unique_ptr<Socket> socket_;
  std::set<std::string> topics_;
  Clock::time_point heard_ = Clock::now();
  std::int64_t malformed_ = 0;
  bool is_silent_ = false;
  std::string last_flaw_;
};

// Passes on the packets of one stream that a decoder can use: each once, and after a gap none up to a keyframe.
class PacketGate {
 public:
  bool admits(const Packet& packet) {
    if (packet.number < next_ || (!packet.key && packet.number != next_)) return false;
    next_ = packet.number + 1;
    return true;
  }

 private:
  std::int64_t next_ = -1;
};

}  // namespace fovea::wire
