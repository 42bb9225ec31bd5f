#pragma once

#include <algorithm>
#include <atomic>

#include "framework/support/system.hpp"

namespace fovea::gst {

// Held for as long as a file or a folder is decoded, so that the process divides its CPUs among them.
class DecoderShare {
 public:
  DecoderShare() { ++holders; }
  ~DecoderShare() { --holders; }
  DecoderShare(const DecoderShare&) = delete;
  DecoderShare& operator=(const DecoderShare&) = delete;

  [[nodiscard]] int threads() const { return std::clamp(cpus_ / holders, 1, most_threads); }

 private:
  static constexpr int most_threads = 8;  // each holds a frame, and libavcodec gains little beyond this
  static inline std::atomic<int> holders = 0;
  int cpus_ = usable_cpus();
};

}  // namespace fovea::gst
