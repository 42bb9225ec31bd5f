#pragma once

#include <gio/gio.h>

#include <condition_variable>
#include <deque>
#include <future>

#include "framework/result/result.hpp"
#include "plugins/source/connection.hpp"
#include "plugins/status.hpp"

namespace fovea::gst {

// Keeps one camera connected. The thread that asks for frames does the work: it waits for a frame, a failure or the
// time for the next attempt.
class Supervisor {
 public:
  // `notify` hears of camera_down and camera_up, on that thread. `status` must outlive it.
  Supervisor(Camera camera, Guarded<SourceStatus>& status, std::function<void(Event)> notify);

  // Blocks until there is a frame, a recording has ended, or it is flushing.
  GstFlowReturn next(Connection::Frame& frame);
  // Any thread may call this.
  void set_flushing(bool flushing);

  [[nodiscard]] const std::shared_ptr<PacketRing>& ring() const { return ring_; }
  // Whether the last frame was the first of a connection.
  [[nodiscard]] bool is_first() const { return frames_given_ == 1; }

 private:
  using Failure = Connection::Failure;
  using Moment = std::chrono::time_point<Clock, Seconds>;

  template <typename Change>
  void signal(const Change& change);
  void connect();
  void receive(Connection::Frame frame);
  void go_down(const Failure& failure);
  [[nodiscard]] bool is_only_holding();
  bool end_stream(const Failure& failure);
  void come_up();

  Camera camera_;
  Guarded<SourceStatus>& status_;
  std::function<void(Event)> notify_;
  std::shared_ptr<PacketRing> ring_;
  ObjectRef<GCancellable> cancelled_{g_cancellable_new()};
  std::mutex mutex_;  // guards the next five, and is taken before the status's
  std::deque<Connection::Frame> frames_;
  std::optional<Failure> failure_;  // the connection's first
  Moment heard_;
  bool flushing_ = false;
  bool is_ending_ = false;  // the decoder of a failed connection is giving out what it held
  std::condition_variable changed_;
  std::condition_variable has_room_;
  bool udp_;  // the rest belong to the thread that asks
  bool was_up_ = false;
  std::int64_t frames_given_ = 0;
  Seconds pause_{};
  Moment next_attempt_;
  Moment up_since_;
  std::optional<Connection> connection_;
  std::future<void> ending_;
};

}  // namespace fovea::gst
