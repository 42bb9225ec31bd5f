#pragma once

#include <cstdint>
#include <optional>

#include "framework/support/system.hpp"

namespace fovea {

// Times that always rise, from stamps that may repeat, go back or be missing. Between such jumps the stamps' own
// intervals are kept.
class Timeline {
 public:
  // A stamp that is further than `slack` from the expected time is a jump too.
  explicit Timeline(Seconds slack = Seconds::max()) : slack_(slack) {}

  // After a jump, time goes on from `expected`.
  Seconds next(std::optional<Seconds> stamp, Seconds expected);
  // The next stamp is from another clock, which is no jump.
  void restart() { offset_.reset(); }
  // The next stamp stands as it is, even if it lies before the last.
  void seek();

  [[nodiscard]] std::int64_t jumps() const { return jumps_; }

 private:
  Seconds slack_;
  std::optional<Seconds> offset_ = Seconds();
  std::optional<Seconds> last_;
  bool in_jump_ = false;
  std::int64_t jumps_ = 0;
};

}  // namespace fovea
