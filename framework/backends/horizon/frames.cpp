#include "framework/backends/horizon/frames.hpp"

#include <algorithm>

#include "framework/support/limits.hpp"

namespace fovea::horizon {

dnn::Buffer Frame::buffer(const Port& port, int x, int y, Size size) const {
  const std::int64_t pitch = pixels.strides[1];
  Tensor seen = pixels;
  seen.shape = {1, size.height / 2 * 3L, size.width};
  const auto rows = [&](int first, int count) { return memory.part((first * pitch) + x, (count * pitch) - x); };
  return {{rows(y, size.height), rows(part.height + (y / 2), size.height / 2)},
          port.for_picture(seen, dnn::Type::nv12_separate)};
}

std::shared_ptr<const Frame> Frames::copy(const Picture& picture, const Rect& region) {
  const void* plane = picture.image.components[0].plane;
  const auto [width, height] = picture.image.geometry.stored;
  const int left = region.x % 2;
  const int top = region.y % 2;
  const Rect part = picture.frame ? Rect{0, 0, width / 2 * 2, height / 2 * 2}
                                  : Rect{region.x - left, region.y - top, (region.width + left + 1) / 2 * 2,
                                         (region.height + top + 1) / 2 * 2};
  Tensor pixels = nv12_tensor("", 1, part.width, part.height);

  std::unique_lock lock(mutex_);
  for (auto frame : frames_) {
    if (!picture.frame || frame->plane != plane || frame->source.lock() != picture.frame) continue;
    lock.unlock();
    const std::scoped_lock until_filled(frame->filling);
    return frame;
  }
  const auto idle = std::ranges::find_if(frames_, [&](const auto& frame) {
    return frame.use_count() == 1 && frame->source.expired() && frame->memory.size() >= pixels.strides[0];
  });
  auto frame =
      idle != frames_.end() ? *idle : frames_.emplace_back(std::make_shared<Frame>(runtime_, pixels.strides[0]));
  if (frames_.size() > limits::idle_bpu_frames) frames_.pop_front();
  frame->source = picture.frame;
  frame->plane = plane;
  const std::scoped_lock until_filled(frame->filling);
  lock.unlock();

  pixels.data = frame->memory.data();
  frame->part = part;
  frame->pixels = pixels;
  const View unscaled{{part.width, part.height}, {0, 0, part.width, part.height}, Affine::shift(part.x, part.y)};
  sample(picture.image, unscaled, picture.format, pixels);
  frame->memory.flush(dnn::Flush::clean);
  return frame;
}

}  // namespace fovea::horizon
