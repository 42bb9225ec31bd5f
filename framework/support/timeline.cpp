#include "framework/support/timeline.hpp"

#include <algorithm>

namespace fovea {

Seconds Timeline::next(std::optional<Seconds> stamp, Seconds expected) {
  constexpr Seconds least_step{1e-4};
  const Seconds fallback = last_ ? std::max(expected, *last_ + least_step) : expected;
  if (!stamp) return *(last_ = fallback);
  const Seconds time = offset_ ? *stamp + *offset_ : fallback;
  const bool jumps = (last_ && time <= *last_) || std::chrono::abs(time - expected) > slack_;
  if (jumps && !in_jump_) ++jumps_;
  in_jump_ = jumps;
  const Seconds chosen = jumps ? fallback : time;
  if (jumps || !offset_) offset_ = chosen - *stamp;
  return *(last_ = chosen);
}

void Timeline::seek() {
  offset_ = Seconds();
  last_.reset();
}

}  // namespace fovea
