#include "framework/effort/vigil.hpp"

#include <algorithm>
#include <utility>

#include "framework/support/limits.hpp"

namespace fovea {
namespace {

// How long all must be still before packets are held; at the start, long enough for the outputs to have their say.
constexpr Seconds settling{0.5};
constexpr Seconds first_settling{1};
constexpr Seconds wish_lasts{5};
constexpr Seconds longest_step{2};
constexpr Seconds retry_interval{60};  // after a keyframe that gave no picture
constexpr Seconds comparing_interval{0.2};
constexpr float cells_across = 50;  // at least

// A clock in the picture or a branch changes again and again, and is no object. Such cells stop counting while they
// are few.
constexpr int restless_changes = 3;
constexpr Seconds restless_step{0.9};
constexpr Seconds restless_memory{90};
constexpr double restless_share = 0.05;

// A packet must be well above most quiet ones, and above the large ones that recur, as after each keyframe.
constexpr size_t remembered_sizes = 250;
constexpr double over_usual = 2.5;
constexpr double over_recurring = 1.25;

}  // namespace

Vigil::Step Vigil::step(const Packet& packet) {
  // A gap in the stream brings no frames with which a wish could be renewed.
  if (const Seconds gap = packet.time - time_; gap > longest_step && awake_until_) {
    for (Seconds* until : {&*awake_until_, &whole_until_}) *until += gap - longest_step;
  }
  time_ = std::max(time_, packet.time);
  hear_wishes();
  if (!economises()) return Step::decode;
  const bool is_overdue = !unproven_.empty() && time_ - unproven_.front().time > limits::longest_hold;
  if (holds_ && !packet.key && packet.bytes.size() > jump_) {
    awake_until_ = time_ + settling;
  } else if (holds_ && is_overdue) {
    awake_until_ = time_ + comparing_interval;
  }
  const Seconds awake_until = awake_until_.value_or(time_);
  const bool is_quiet = time_ > std::max(awake_until, whole_until_) && (holds_ || decoded_ > awake_until);
  if (!holds_ && (is_quiet || is_overdue)) learn_sizes();
  if (!packet.key) unproven_.push_back({time_, packet.bytes.size()});
  holds_ = is_quiet;
  if (is_quiet) watch_->last_held = Clock::now();
  if (is_quiet) return packet.key ? Step::compare : Step::hold;
  return time_ > whole_until_ ? Step::decode_some : Step::decode;
}

void Vigil::hear_wishes() {
  if (!awake_until_) awake_until_ = whole_until_ = time_ + first_settling;
  const unsigned wishes = watch_->take();
  if ((wishes & Watch::economy) != 0) watch_->economises = true;
  if ((wishes & Watch::pixels) != 0) whole_until_ = time_ + wish_lasts;
  if ((wishes & Watch::prompt) != 0) awake_until_ = std::max(*awake_until_, time_ + wish_lasts);
  if ((wishes & Watch::busy) == 0) return;
  awake_until_ = std::max(*awake_until_, time_ + settling);
  was_busy_ = true;
  unproven_.clear();
}

void Vigil::see(const Image& picture, Seconds time) {
  decoded_ = time;
  if (!economises() || holds_ || time_ + settling < whole_until_ || std::chrono::abs(time - seen_) < comparing_interval)
    return;
  seen_ = time;
  has_changed(picture);
}

bool Vigil::differs(const Image* keyframe) {
  if (keyframe == nullptr) awake_until_ = time_ + retry_interval;
  if (keyframe == nullptr || has_changed(*keyframe)) {
    holds_ = false;
    return true;
  }
  learn_sizes();
  return false;
}

void Vigil::wake() {
  awake_until_ = time_ + settling;
  unproven_.clear();
  holds_ = false;
}

bool Vigil::has_changed(const Image& picture) {
  const Size size = picture.geometry.stored;
  const auto& changed =
      changes_.compare(Pyramid(picture), static_cast<float>(std::max(size.width, size.height)) / cells_across).values;
  changes_.accept_all();
  restless_.resize(changed.size());
  const auto is_restless = [&](const Restless& cell) {
    return cell.count >= restless_changes && time_ - cell.last < restless_memory;
  };
  const auto few = static_cast<std::ptrdiff_t>(restless_share * static_cast<double>(changed.size()));
  const bool excuses = std::ranges::count_if(restless_, is_restless) <= few;
  const bool is_small = std::ranges::count(changed, 1) <= few;
  bool counts = false;
  for (size_t index = 0; index < changed.size(); ++index) {
    if (changed[index] == 0) continue;
    Restless& cell = restless_[index];
    counts = counts || !excuses || !is_restless(cell);
    if (was_busy_ || time_ - cell.last > restless_memory) cell.count = 0;
    if (is_small && (cell.count == 0 || time_ - cell.last > restless_step)) cell = {cell.count + 1, time_};
  }
  was_busy_ = false;
  if (!counts) return false;
  awake_until_ = std::max(awake_until_.value_or(time_), time_ + settling);
  unproven_.clear();
  return true;
}

void Vigil::learn_sizes() {
  for (const Sample& sample : std::exchange(unproven_, {})) quiet_sizes_.push_back(sample.bytes);
  while (quiet_sizes_.size() > remembered_sizes) quiet_sizes_.pop_front();
  std::vector<size_t> sizes(quiet_sizes_.begin(), quiet_sizes_.end());
  std::ranges::sort(sizes, std::greater());
  const auto ranked = [&](size_t rank) { return rank < sizes.size() ? static_cast<double>(sizes[rank]) : 0; };
  jump_ = static_cast<size_t>(std::max(over_usual * ranked(sizes.size() / 8), over_recurring * ranked(1)));
}

}  // namespace fovea
