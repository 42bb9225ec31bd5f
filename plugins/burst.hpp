#pragma once

#include "framework/support/system.hpp"

namespace fovea::gst {

// After a hiccup of the network or the machine, a camera's frames come all at once. That is no overload, so a full
// queue of live frames takes up to eight more for as long as its oldest is under 150 ms old.
inline bool is_burst(size_t beyond_full, Clock::time_point oldest) {
  return beyond_full < 8 && Clock::now() - oldest < Seconds(0.15);
}

}  // namespace fovea::gst
