#pragma once

#include <set>

#include "framework/wire/message.hpp"
#include "framework/wire/socket.hpp"

namespace fovea::wire {

// Takes the stills that `fovea send` pushes, each name once. The sender waits until one is taken.
class Inbox {
 public:
  struct Delivery {
    std::string name;
    std::optional<Image> picture;
    std::string flaw;  // if there is no picture
  };

  // `keys` has server_keys. Throws ConfigError if it cannot listen.
  Inbox(const std::string& endpoint, const Settings& keys) : socket_(Socket::Role::answerer, endpoint, keys) {}

  // Empty if no new still comes in time.
  std::optional<Delivery> receive(Seconds patience);

  // Of all that the sender has announced.
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] bool is_complete() const { return count_ > 0 && std::ssize(names_) == count_; }

 private:
  Socket socket_;
  std::int64_t count_ = 0;
  std::set<std::string> names_;
  std::string flaws_;  // a line each
};

}  // namespace fovea::wire
