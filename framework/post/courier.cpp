#include "framework/post/courier.hpp"

#include <csignal>

#include "framework/support/error.hpp"
#include "framework/support/shared.hpp"

namespace fovea {
namespace {

constexpr size_t batch = 20;
constexpr Seconds first_pause{0.1};
constexpr Seconds longest_pause{2};

}  // namespace

const Keys& courier_keys() {
  static const Keys keys{
      {"events", Kind::list, "", "The kinds of event to send; all if not set"},
      {"counts", Kind::flag, "true", "Also send the counts of lines and zones, whenever they change"},
      {"queue", Kind::bytes, "32MB", "The most to keep while the receiver is away; the oldest is dropped", 1e3, 1e10},
  };
  return keys;
}

std::shared_ptr<Courier> Courier::open(const Order& order) {
  return shared_by<Courier>(order.settings.signature(), order);
}

Courier::Courier(const Order& order)
    : route_(order.make_route(order.settings)),
      most_bytes_(static_cast<size_t>(order.settings.number("queue"))),
      thread_(&Courier::work, this) {}

Courier::~Courier() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

std::int64_t Courier::post(Letter letter, bool waits) {
  std::unique_lock lock(mutex_);
  const auto may_go_on = [&] {
    return !waits || !trouble_.empty() || letters_.empty() || bytes_ + letter.json.size() <= most_bytes_;
  };
  changed_.wait(lock, may_go_on);
  bytes_ += letters_.emplace_back(std::move(letter)).json.size();
  std::int64_t dropped = std::exchange(refused_, 0);
  for (; bytes_ > most_bytes_ && letters_.size() > 1; ++dropped) {
    bytes_ -= letters_.front().json.size();
    letters_.pop_front();
  }
  changed_.notify_all();
  return dropped;
}

std::int64_t Courier::flush() {
  std::unique_lock lock(mutex_);
  // Other streams may keep posting, so it waits only for what is there now.
  const auto target = delivered_ + static_cast<std::int64_t>(letters_.size() + under_way_);
  const auto is_done = [&] { return delivered_ >= target || (letters_.empty() && under_way_ == 0); };
  while (!is_done()) {
    const auto before = delivered_;
    if (changed_.wait_for(lock, Seconds(5), [&] { return delivered_ != before || is_done(); })) continue;
    throw Error("{} messages have not reached {}: {}", letters_.size() + under_way_, route_->name(),
                trouble_.empty() ? "it does not answer" : trouble_);
  }
  return std::exchange(refused_, 0);
}

std::string Courier::take_news() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(news_, {});
}

void Courier::work() {
  // OpenSSL raises SIGPIPE when it writes to a peer that has gone, which a route may do as late as when it closes.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
  std::unique_lock lock(mutex_);
  std::deque<Letter> taken;
  for (Seconds pause{}; !stopping_;) {
    for (; taken.size() < batch && !letters_.empty(); letters_.pop_front())
      bytes_ -= taken.emplace_back(std::move(letters_.front())).json.size();
    under_way_ = taken.size();
    const bool had_letters = !taken.empty();
    lock.unlock();
    std::string trouble;
    bool is_refused = false;
    try {
      route_->deliver(taken);
    } catch (const std::exception& error) {
      trouble = error.what();
      is_refused = dynamic_cast<const ConfigError*>(&error) != nullptr && !taken.empty();
    }
    if (is_refused) taken.pop_front();
    away_ = !trouble.empty() && !is_refused;
    lock.lock();
    refused_ += is_refused ? 1 : 0;
    delivered_ += static_cast<std::int64_t>(std::exchange(under_way_, taken.size()) - taken.size());
    // Having nothing to deliver shows nothing about the receiver.
    if (trouble != trouble_ && (!trouble.empty() || had_letters)) {
      news_ = trouble.empty() ? route_->name() + " takes messages again"
                              : fmt::format("{}: {}; {}", route_->name(), trouble,
                                            is_refused ? "such messages are dropped" : "messages are kept for it");
      trouble_ = trouble;
    }
    changed_.notify_all();
    pause = trouble.empty() || is_refused ? Seconds() : std::clamp(2 * pause, first_pause, longest_pause);
    const bool rests = pause > Seconds();
    changed_.wait_for(lock, rests ? pause : Seconds(1),
                      [&] { return stopping_ || (!rests && (!letters_.empty() || !taken.empty())); });
  }
  route_.reset();
}

}  // namespace fovea
