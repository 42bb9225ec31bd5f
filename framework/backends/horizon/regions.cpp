#include "framework/backends/horizon/regions.hpp"

#include <cmath>

namespace fovea::horizon {
namespace {

constexpr int longest_side = 4096;

// With its edges on the nearest multiples of `step`. A copy of the frame has even sides.
std::optional<Rect> unpadded_region(const View& view, Size frame, int step) {
  if (Size{view.content.width, view.content.height} != view.input || !view.is_upright_in(frame)) return std::nullopt;
  const auto edge = [&](float at, int side) {
    return std::clamp(step * static_cast<int>(std::lround(at / static_cast<float>(step))), 0, side - (side % 2));
  };
  const Box box = view.shown();
  const int left = edge(box.left, frame.width);
  const int top = edge(box.top, frame.height);
  return Rect{left, top, edge(box.right, frame.width) - left, edge(box.bottom, frame.height) - top};
}

bool resizes(Chip chip, std::int64_t from, std::int64_t to) {
  // The X3's manual allows ratios above 1/2 and up to 8, without saying of what to what. These suit both readings.
  if (chip == Chip::x3) return from >= 16 && from < 256 && from < 2 * to && to < 2 * from;
  return from >= 2 && from <= longest_side && to >= 2 &&
         (((from - 1) * 65536) + ((to - 1) / 2)) / (to - 1) < 4L * 65536;
}

}  // namespace

std::optional<Rect> resizer_region(Chip chip, const View& view, Size frame) {
  const auto region = unpadded_region(view, frame, chip == Chip::x3 ? 2 : 1);
  const bool can = region && frame.width <= longest_side && resizes(chip, region->width, view.input.width) &&
                   resizes(chip, region->height, view.input.height);
  return can ? region : std::nullopt;
}

std::optional<Rect> offset_region(const View& view, Size frame) {
  const auto region = unpadded_region(view, frame, 2);
  if (!region || region->x % dnn::pitch_step != 0 || Size{region->width, region->height} != view.input)
    return std::nullopt;
  const Box shown = view.shown();
  const Box exact = Affine::shift(region->x, region->y)(Box::of(view.input));
  const float off = std::max({std::abs(shown.left - exact.left), std::abs(shown.top - exact.top),
                              std::abs(shown.right - exact.right), std::abs(shown.bottom - exact.bottom)});
  return off < 0.01F ? region : std::nullopt;
}

}  // namespace fovea::horizon
