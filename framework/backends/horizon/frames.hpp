#pragma once

#include <deque>
#include <mutex>

#include "framework/backends/horizon/runtime.hpp"
#include "framework/model/backend.hpp"

namespace fovea::horizon {

// Part of a frame, unscaled, as NV12 in the BPU's memory.
struct Frame {
  Frame(const Runtime& runtime, std::int64_t bytes) : memory(runtime, bytes) {}

  // The picture from a pixel on, as far as `size`. Its luma and chroma are in two blocks.
  [[nodiscard]] dnn::Buffer buffer(const Port& port, int x, int y, Size size) const;

  Memory memory;
  Rect part;
  Tensor pixels;
  std::weak_ptr<const void> source;  // this and `plane` say whose pixels they are, if they are shared
  const void* plane = nullptr;
  std::mutex filling;
};

// Copies frames to the BPU, into pooled memory. It is thread-safe.
class Frames {
 public:
  explicit Frames(const Runtime& runtime) : runtime_(runtime) {}

  // A copy that holds `region`. A frame that many runs look at is copied whole, and once.
  std::shared_ptr<const Frame> copy(const Picture& picture, const Rect& region);

 private:
  const Runtime& runtime_;
  std::mutex mutex_;  // guards frames_, and the `source` and `plane` of each; taken before a frame's `filling`
  std::deque<std::shared_ptr<Frame>> frames_;
};

}  // namespace fovea::horizon
