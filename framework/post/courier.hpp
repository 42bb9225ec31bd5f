#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "framework/config/settings.hpp"
#include "framework/support/system.hpp"

namespace fovea {

struct Letter {
  std::string stream;
  std::string kind;  // of its event, or "counts"
  std::string json;
};

// A way to a receiver. One thread uses it.
class Route {
 public:
  virtual ~Route() = default;
  // For messages, without secrets.
  [[nodiscard]] virtual std::string name() const = 0;
  // Removes the letters that the receiver has acknowledged, from the front. It is also called every second with none.
  // Throws Error if it is worth trying again, and ConfigError if the first letter will never be taken.
  virtual void deliver(std::deque<Letter>& letters) = 0;
};

// Each is defined in the file of its name. Making a route checks its keys, and connects to nothing.
const Keys& mqtt_keys();
std::unique_ptr<Route> mqtt_route(const Settings& settings);
const Keys& webhook_keys();
std::unique_ptr<Route> webhook_route(const Settings& settings);

// `events`, `counts` and `queue`.
const Keys& courier_keys();

// Brings letters to a receiver in order, at least once each, and keeps them while it is away. When its queue is full
// the oldest are dropped. It is thread-safe.
class Courier {
 public:
  struct Order {
    std::unique_ptr<Route> (*make_route)(const Settings&);
    const Settings& settings;
  };

  // All with the same settings share one.
  static std::shared_ptr<Courier> open(const Order& order);

  explicit Courier(const Order& order);
  ~Courier();
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;

  // Returns how many were dropped, to make room for it or since the last call because they were refused.
  // If it `waits`, it drops none for as long as the receiver takes letters.
  std::int64_t post(Letter letter, bool waits);
  // Waits for as long as letters are being delivered. Throws Error if some are left after five seconds without that.
  // Returns how many were refused since the last call or post.
  std::int64_t flush();
  // What has gone wrong or right again since the last call; empty if nothing has.
  std::string take_news();
  // Whether the last attempt did not reach the receiver.
  [[nodiscard]] bool is_away() const { return away_; }

 private:
  void work();

  std::unique_ptr<Route> route_;
  size_t most_bytes_;
  std::atomic<bool> away_ = false;
  std::mutex mutex_;  // guards all below
  std::deque<Letter> letters_;
  size_t bytes_ = 0;
  size_t under_way_ = 0;
  std::int64_t delivered_ = 0;
  std::int64_t refused_ = 0;
  std::string trouble_;
  std::string news_;
  bool stopping_ = false;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace fovea
