#include "framework/wire/publisher.hpp"

#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/shared.hpp"
#include "framework/support/text.hpp"

namespace fovea::wire {
namespace {

std::string keys_of(const Settings& settings) {
  return settings.text("secret_key") + settings.text("clients");
}

}  // namespace

std::shared_ptr<Publisher> Publisher::open(const Settings& settings) {
  const auto endpoint = full_endpoint(settings.text("endpoint"));
  auto publisher = shared_by<Publisher>(endpoint, settings);
  if (keys_of(publisher->settings_) != keys_of(settings))
    throw ConfigError("{} is open with other keys; a change of them needs a restart", endpoint);
  return publisher;
}

Publisher::Publisher(Settings settings) : settings_(std::move(settings)) {
  listen();
  ticker_ = std::thread(&Publisher::send_statuses, this);
}

// ZeroMQ limits queues in messages, and cannot lower a limit safely. So the limit suits the size of the pictures.
void Publisher::listen() {
  const auto& pictures = settings_.text("pictures");
  socket_.reset();
  subscriptions_.clear();
  socket_ = std::make_unique<Socket>(Socket::Role::publisher, settings_.text("endpoint"), settings_,
                                     pictures == "nv12" ? 20 : (pictures == "jpeg" ? 500 : 6000));
}

Publisher::~Publisher() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  stopped_.notify_one();
  ticker_.join();
}

std::uint64_t Publisher::audience(const std::string& topic) {
  if (!socket_) return 0;  // another program took the port while it was closed
  for (auto parts = socket_->receive(); !parts.empty(); parts = socket_->receive()) {
    if (parts[0].starts_with('\1')) subscriptions_[parts[0].substr(1)] = ++arrivals_;
    if (parts[0].starts_with('\0')) subscriptions_.erase(parts[0].substr(1));
  }
  std::uint64_t latest = 0;
  for (const auto& [start, arrival] : subscriptions_) {
    if (topic.starts_with(start)) latest = std::max(latest, arrival);
  }
  return latest;
}

void Publisher::send(Channel& channel, Body body) {
  const auto name = topic(body.index(), channel.stream_);
  const auto sequence = channel.sequences_.at(body.index())++;
  if (audience(name) == 0) return;
  auto bytes = encode(Message{channel.stream_, channel.origin_, sequence, std::move(body)});
  if (bytes.size() > limits::message_bytes)
    throw Error("a message on {} has more than 64 MiB; set a lower `height`", name);
  socket_->send(name, true);
  socket_->send(std::move(bytes));
}

void Publisher::send_statuses() {
  std::unique_lock lock(mutex_);
  while (!stopped_.wait_for(lock, std::chrono::seconds(1), [&] { return stopping_; })) {
    const auto now = Clock::now();
    for (Channel* channel : channels_) {
      const int frames = std::exchange(channel->frames_, 0);
      channel->status_.fps = frames / Seconds(now - std::exchange(channel->since_, now)).count();
      if (frames > 0) channel->status_.delay = std::exchange(channel->delay_, {}) / frames;
      send(*channel, channel->status_);
    }
  }
}

Publisher::Channel::Channel(std::shared_ptr<Publisher> publisher, std::string stream)
    : publisher_(std::move(publisher)), stream_(std::move(stream)), origin_(random_id()) {
  const std::scoped_lock lock(publisher_->mutex_);
  publisher_->channels_.push_back(this);
}

Publisher::Channel::~Channel() {  // NOLINT(bugprone-exception-escape): a status is never too large
  const std::scoped_lock lock(publisher_->mutex_);
  std::erase(publisher_->channels_, this);
  publisher_->send(*this, Status{.state = "ended", .dropped = status_.dropped});
}

std::uint64_t Publisher::Channel::audience() const {
  const std::scoped_lock lock(publisher_->mutex_);
  return publisher_->audience(topic(picture_kind, stream_));
}

void Publisher::Channel::count(const FrameResult& result) {
  for (const Event& event : result.events) {
    if (event.kind == "camera_down") status_ = {.state = "down", .reason = event.reason, .dropped = status_.dropped};
  }
  if (result.frame == no_frame) return;
  status_.state = "up";
  status_.reason.clear();
  status_.dropped += std::max<std::int64_t>(result.frame - std::exchange(next_frame_, result.frame + 1), 0);
  ++frames_;
  delay_ += Clock::now() - result.arrived;
}

void Publisher::Channel::send(Body body) {
  const std::scoped_lock lock(publisher_->mutex_);
  const auto state = status_.state;
  if (const auto* sent = std::get_if<Result>(&body)) count(sent->result);
  if (status_.state != state) publisher_->send(*this, status_);
  publisher_->send(*this, std::move(body));
  // Not after a status: this may throw, and those are also sent where nothing could catch it.
  if (publisher_->socket_ && publisher_->socket_->waiting_bytes() > limits::published_bytes) publisher_->listen();
}

}  // namespace fovea::wire
