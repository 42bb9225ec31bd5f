#pragma once

#include <atomic>
#include <cstdint>

#include "framework/support/system.hpp"

namespace fovea {

// Whose pixels a frame has. One that was not decoded repeats the last that was.
enum class Pixels : std::uint8_t {
  own,
  skipped,  // nothing refers to it
  quiet,    // the keyframes around it show the same
};

// The way back to a source's decoder. Stages and outputs say what they need of it, again with each frame and from any
// thread.
class Watch {
 public:
  enum Wish : std::uint8_t {
    economy = 1,  // decode only what is needed
    prompt = 2,   // hold no frame back
    pixels = 4,   // decode every frame
    busy = 8,     // an object is on the move
  };

  void ask(Wish wish) { wishes_ |= wish; }
  // Those since the last call.
  unsigned take() { return wishes_.exchange(0); }

  // Set by the decoder.
  std::atomic<bool> economises = false;
  std::atomic<Clock::time_point> last_held;  // when it last kept a packet back

 private:
  std::atomic<unsigned> wishes_ = 0;
};

}  // namespace fovea
