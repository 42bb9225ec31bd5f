#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "framework/wire/message.hpp"
#include "framework/wire/socket.hpp"

namespace fovea::wire {

// One endpoint, on which any number of streams publish. It never waits for a subscriber, and it is thread-safe.
class Publisher {
 public:
  // `settings` has `endpoint`, `pictures` and the server's keys. All who name one endpoint share it. Throws
  // ConfigError.
  static std::shared_ptr<Publisher> open(const Settings& settings);

  explicit Publisher(Settings settings);
  ~Publisher();
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;

  // One run of a stream. Its status is published every second, from the results that it is given.
  class Channel {
   public:
    Channel(std::shared_ptr<Publisher> publisher, std::string stream);
    ~Channel();
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;

    // 0 if nobody wants its pictures, and otherwise a number that changes when someone new does.
    [[nodiscard]] std::uint64_t audience() const;
    void send(Body body);

   private:
    friend Publisher;
    void count(const FrameResult& result);

    std::shared_ptr<Publisher> publisher_;
    std::string stream_;
    std::string origin_;
    std::array<std::uint64_t, std::variant_size_v<Body>> sequences_{};  // the publisher's lock guards the rest
    Status status_;
    std::int64_t next_frame_ = 0;
    int frames_ = 0;  // these three are since the last status
    Seconds delay_{};
    Clock::time_point since_ = Clock::now();
  };

 private:
  std::uint64_t audience(const std::string& topic);
  void send(Channel& channel, Body body);
  void listen();
  void send_statuses();

  Settings settings_;
  std::mutex mutex_;  // guards all below
  std::unique_ptr<Socket> socket_;
  std::map<std::string, std::uint64_t> subscriptions_;  // with when each last came
  std::uint64_t arrivals_ = 0;
  std::vector<Channel*> channels_;
  bool stopping_ = false;
  std::condition_variable stopped_;
  std::thread ticker_;
};

}  // namespace fovea::wire
