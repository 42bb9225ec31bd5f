#include "framework/wire/subscriber.hpp"

#include "framework/support/error.hpp"

namespace fovea::wire {

Subscriber::Subscriber(std::string endpoint, Settings keys)
    : endpoint_(std::move(endpoint)),
      keys_(std::move(keys)),
      socket_(std::make_unique<Socket>(Socket::Role::subscriber, endpoint_, keys_)) {}

void Subscriber::subscribe(const std::string& start) {
  socket_->subscribe(start);
  if (!topics_.insert(start).second) socket_->subscribe(start, false);  // ZeroMQ counts them
}

void Subscriber::unsubscribe(const std::string& start) {
  if (topics_.erase(start) > 0) socket_->subscribe(start, false);
}

std::optional<Message> Subscriber::receive(Seconds patience) {
  for (auto parts = socket_->receive(patience); !parts.empty(); parts = socket_->receive()) {
    heard_ = Clock::now();
    is_silent_ = false;
    try {
      if (parts.size() != 2) throw Error("a message does not have two parts");
      return decode_message(parts[1]);
    } catch (const Error& error) {
      ++malformed_;
      last_flaw_ = error.what();
    }
  }
  return std::nullopt;
}

// ZeroMQ notices no peer that vanishes without a word, and never returns to one that broke its limits.
bool Subscriber::renew_if_silent() {
  if (Clock::now() - heard_ < Seconds(5)) return false;
  heard_ = Clock::now();
  is_silent_ = true;
  socket_ = std::make_unique<Socket>(Socket::Role::subscriber, endpoint_, keys_);
  for (const auto& start : topics_) socket_->subscribe(start);
  return true;
}

}  // namespace fovea::wire
