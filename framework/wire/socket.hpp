#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/config/settings.hpp"
#include "framework/support/system.hpp"

namespace fovea::wire {

inline constexpr const char* default_endpoint = "tcp://127.0.0.1:5560";
// Where a deployment publishes for its own viewer.
inline constexpr const char* view_endpoint = "inproc://view";

// The CURVE keys of the side that listens, and of the side that connects.
const Keys& server_keys();
const Keys& client_keys();

// A public key and its secret one.
std::pair<std::string, std::string> new_key_pair();

// Whether a source's address is one of ZeroMQ's.
bool is_endpoint(const std::string& text);
// A port alone is on 127.0.0.1, and an address without a scheme is TCP. Throws ConfigError.
std::string full_endpoint(const std::string& text);

// A ZeroMQ socket, which one thread uses at a time. Closing it waits no more than a second.
class Socket {
 public:
  enum class Role : std::uint8_t { publisher, subscriber, answerer, asker };

  // Throws ConfigError for an endpoint or keys that cannot be used. It opens nothing.
  static void check(const std::string& endpoint, const Settings& keys);

  // Publishers and answerers listen, and `keys` has server_keys; the others connect, and it has client_keys.
  // `queue` is the most messages that wait for one peer.
  Socket(Role role, const std::string& endpoint, const Settings& keys, int queue = 1000);
  ~Socket();
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  // It never waits. A message that cannot be sent is dropped.
  void send(std::string bytes, bool more = false);
  // Of the messages that some peer has yet to be sent. Peers share them.
  [[nodiscard]] size_t waiting_bytes() const;
  // The parts of a message; none if there is none in time.
  std::vector<std::string> receive(Seconds patience = {});
  void subscribe(const std::string& start, bool wanted = true);

  // It becomes readable when there may be new messages, and not again until all have been taken.
  [[nodiscard]] int descriptor() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fovea::wire
