#include "plugins/source/supervisor.hpp"

#include <cmath>

#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "plugins/burst.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea::gst {
namespace {

using State = SourceStatus::State;

constexpr Seconds first_pause{0.25};

// A dead camera is found out far more cheaply than with a pipeline, and with a better message.
void knock(const Camera& camera, GCancellable* cancelled) {
  const ObjectRef<GSocketClient> client(g_socket_client_new());
  g_socket_client_set_timeout(client.get(), static_cast<guint>(std::ceil(camera.timeout.count())));
  const ObjectRef<GSocketConnectable> address(g_network_address_new(camera.host.c_str(), camera.port));
  GError* failure = nullptr;
  const ObjectRef<GSocketConnection> socket(g_socket_client_connect(client.get(), address.get(), cancelled, &failure));
  if (!socket) throw Error("{}", Ref<GError>(failure)->message);
}

}  // namespace

Supervisor::Supervisor(Camera camera, Guarded<SourceStatus>& status, std::function<void(Event)> notify)
    : camera_(std::move(camera)),
      status_(status),
      notify_(std::move(notify)),
      ring_(std::make_shared<PacketRing>(camera_.buffer, true)),
      udp_(camera_.transport == "udp") {
  status.change([](SourceStatus& now) { now.state = State::connecting; });
}

template <typename Change>
void Supervisor::signal(const Change& change) {
  const std::scoped_lock lock(mutex_);
  change();
  changed_.notify_one();
}

void Supervisor::set_flushing(bool flushing) {
  signal([&] { flushing_ = flushing; });
  has_room_.notify_one();
  flushing ? g_cancellable_cancel(cancelled_.get()) : g_cancellable_reset(cancelled_.get());
}

GstFlowReturn Supervisor::next(Connection::Frame& frame) {
  while (true) {
    std::unique_lock lock(mutex_);
    const auto deadline = connection_ ? heard_ + camera_.timeout : next_attempt_;
    const auto has_news = [&] { return flushing_ || !frames_.empty() || (failure_ && !is_ending_); };
    is_ending_ ? changed_.wait(lock, has_news) : static_cast<void>(changed_.wait_until(lock, deadline, has_news));
    if (flushing_) return GST_FLOW_FLUSHING;
    if (!frames_.empty()) {
      frame = std::move(frames_.front());
      frames_.pop_front();
      lock.unlock();
      has_room_.notify_one();
      if (frames_given_++ == 0) come_up();
      return GST_FLOW_OK;
    }
    const auto failure = failure_;
    lock.unlock();
    if (failure && failure->kind == Failure::Kind::finished) return GST_FLOW_EOS;
    if (!failure && !connection_) {
      connect();
    } else if (failure || !is_only_holding()) {
      const auto cause = failure.value_or(Failure{fmt::format("it gave no frame for {:g} s", camera_.timeout.count())});
      if (!end_stream(cause)) go_down(cause);
    }
  }
}

// Packets that the decoder holds show as well as frames do that the camera is there.
bool Supervisor::is_only_holding() {
  if (!connection_) return false;
  const Clock::time_point held = connection_->watch().last_held;
  const bool is_there = held != Clock::time_point() && Clock::now() - held < camera_.timeout;
  if (is_there) signal([&] { heard_ = std::max<Moment>(heard_, held); });
  return is_there;
}

// What happened just before a camera failed may be what matters most. Returns whether there is something to wait for.
bool Supervisor::end_stream(const Failure& failure) {
  if (!connection_ || !connection_->watch().economises || ending_.valid()) return false;
  Connection* connection = &*connection_;
  signal([&] {
    failure_ = failure;
    is_ending_ = true;
  });
  ending_ = std::async(std::launch::async, [this, connection] {
    connection->end_stream();
    signal([&] { is_ending_ = false; });
  });
  return true;
}

void Supervisor::connect() {
  const auto fail = [this](Failure failure) {
    signal([&] {
      if (!failure_) failure_ = std::move(failure);
    });
  };
  const auto lose = [this](int count) { status_.change([&](SourceStatus& now) { now.lost_packets += count; }); };
  try {
    if (camera_.protocol == Camera::Protocol::rtsp) knock(camera_, cancelled_.get());
    signal([&] { heard_ = Clock::now(); });
    frames_given_ = 0;
    connection_.emplace(camera_, udp_, ring_,
                        Connection::Events{std::bind_front(&Supervisor::receive, this), fail, lose});
  } catch (const Error& error) {
    if (!g_cancellable_is_cancelled(cancelled_.get())) fail({error.what()});
  }
}

void Supervisor::receive(Connection::Frame frame) {
  const auto* packets = frame.pixels ? find_meta<PacketMeta>(frame.pixels.get()) : nullptr;
  const auto patience = packets != nullptr ? packets->catching_up_until : Clock::time_point();
  if (Clock::now() < patience) {
    std::unique_lock lock(mutex_);
    has_room_.wait_until(lock, patience, [&] { return flushing_ || frames_.size() < limits::frames_per_camera; });
  }
  signal([&] {
    if (failure_ && patience == Clock::time_point()) return;
    heard_ = Clock::now();
    frames_.push_back(std::move(frame));
    if (frames_.size() <= limits::frames_per_camera ||
        is_burst(frames_.size() - 1 - limits::frames_per_camera, frames_[0].arrived))
      return;
    frames_.pop_front();
    status_.change([](SourceStatus& now) { ++now.dropped; });
  });
}

void Supervisor::go_down(const Failure& failure) {
  ending_ = {};
  connection_.reset();
  signal([&] {
    failure_.reset();
    frames_.clear();
  });
  const bool tries_udp = camera_.transport == "auto" && !udp_ && failure.kind == Failure::Kind::transport;
  if (camera_.transport == "auto") udp_ = tries_udp;
  if (tries_udp) return;

  // Cameras lock out those who keep giving a wrong password. The spread keeps a site's cameras from coming at once.
  const SourceStatus before = status_.get();
  const bool was_steady = before.state == State::up && Clock::now() - up_since_ > camera_.retry;
  pause_ = failure.kind == Failure::Kind::login
               ? camera_.retry
               : std::clamp(was_steady ? Seconds() : 2 * pause_, std::min(first_pause, camera_.retry), camera_.retry);
  next_attempt_ = Clock::now() + (pause_ * g_random_double_range(0.7, 1));
  status_.change([&](SourceStatus& now) {
    now.state = State::down;
    now.reason = failure.reason;
  });
  const bool is_news =
      before.state != State::down || (failure.kind == Failure::Kind::login && before.reason != failure.reason);
  if (is_news) notify_({"camera_down", failure.reason});
  if (before.state == State::up) release_free_memory();
}

void Supervisor::come_up() {
  up_since_ = Clock::now();
  status_.change([&](SourceStatus& now) {
    now.reconnects += std::exchange(was_up_, true) ? 1 : 0;
    now.state = State::up;
    now.reason.clear();
  });
  notify_({"camera_up"});
}

}  // namespace fovea::gst
