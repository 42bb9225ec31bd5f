#include "framework/image/geometry.hpp"

#include <algorithm>
#include <cmath>

#include "framework/support/error.hpp"

namespace fovea {

void check_frame_size(std::int64_t width, std::int64_t height) {
  if (width > largest_side || height > largest_side) {
    throw Error("the picture is {}x{}, over the limit of {} pixels a side; scale it down", width, height, largest_side);
  }
}

bool Box::has_area() const {
  return width() > 0 && height() > 0 && std::isfinite(area());
}

Box Box::clipped(const Rect& bounds) const {
  const auto clip = [](float value, int start, int length) {
    return std::clamp(value, static_cast<float>(start), static_cast<float>(start + length));
  };
  return {clip(left, bounds.x, bounds.width), clip(top, bounds.y, bounds.height), clip(right, bounds.x, bounds.width),
          clip(bottom, bounds.y, bounds.height)};
}

Box Box::intersection(const Box& other) const {
  return {std::max(left, other.left), std::max(top, other.top), std::min(right, other.right),
          std::min(bottom, other.bottom)};
}

Rect Box::pixels() const {
  constexpr float rounding = 1e-2F;
  const auto x = static_cast<int>(std::floor(left + rounding));
  const auto y = static_cast<int>(std::floor(top + rounding));
  return {x, y, static_cast<int>(std::ceil(right - rounding)) - x, static_cast<int>(std::ceil(bottom - rounding)) - y};
}

std::vector<Box> to_regions(const std::vector<float>& numbers) {
  if (numbers.size() % 4 != 0) {
    throw ConfigError("a region is left, top, right and bottom, but there are {} numbers", numbers.size());
  }
  std::vector<Box> regions;
  for (size_t i = 0; i < numbers.size(); i += 4) {
    const Box& box = regions.emplace_back(Box{numbers[i], numbers[i + 1], numbers[i + 2], numbers[i + 3]});
    if (box.has_area() && std::max(box.right, box.bottom) > 1 && std::min(box.width(), box.height()) < 2) {
      throw ConfigError("[{}, {}, {}, {}] is under 2 pixels wide or high; fractions lie within 0 and 1", box.left,
                        box.top, box.right, box.bottom);
    }
    if (box.has_area()) continue;
    throw ConfigError("[{}, {}, {}, {}] is empty; a region is left, top, right and bottom", box.left, box.top,
                      box.right, box.bottom);
  }
  return regions;
}

Box region_in(const Box& region, Size picture) {
  return region.right <= 1 && region.bottom <= 1 ? Affine::scale(picture.width, picture.height)(region) : region;
}

float overlap(const Box& a, const Box& b) {
  const Box both = a.intersection(b);
  if (both.width() <= 0 || both.height() <= 0) return 0;
  return both.area() / (a.area() + b.area() - both.area());
}

Affine Affine::then(const Affine& next) const {
  return {(next.xx * xx) + (next.xy * yx), (next.xx * xy) + (next.xy * yy), (next.xx * x0) + (next.xy * y0) + next.x0,
          (next.yx * xx) + (next.yy * yx), (next.yx * xy) + (next.yy * yy), (next.yx * x0) + (next.yy * y0) + next.y0};
}

Affine Affine::inverse() const {
  const double det = (xx * yy) - (xy * yx);
  return shift(-x0, -y0).then({yy / det, -xy / det, 0, -yx / det, xx / det, 0});
}

Box Affine::operator()(const Box& box) const {
  const auto range = [&](double per_x, double per_y, double offset) {
    const auto [x_low, x_high] = std::minmax({per_x * box.left, per_x * box.right});
    const auto [y_low, y_high] = std::minmax({per_y * box.top, per_y * box.bottom});
    return std::pair{static_cast<float>(x_low + y_low + offset), static_cast<float>(x_high + y_high + offset)};
  };
  const auto [left, right] = range(xx, xy, x0);
  const auto [top, bottom] = range(yx, yy, y0);
  return {left, top, right, bottom};
}

Size FrameGeometry::upright() const {
  return orientation.quarter_turns % 2 == 0 ? stored : Size{stored.height, stored.width};
}

Affine FrameGeometry::stored_to_upright() const {
  double width = stored.width;
  double height = stored.height;
  Affine map = orientation.mirrored ? Affine{-1, 0, width, 0, 1, 0} : Affine{};
  for (int turn = 0; turn < orientation.quarter_turns; ++turn) {
    map = map.then({0, -1, height, 1, 0, 0});
    std::swap(width, height);
  }
  return map;
}

double FrameGeometry::upright_pixel_aspect() const {
  return orientation.quarter_turns % 2 == 0 ? pixel_aspect : 1 / pixel_aspect;
}

double FrameGeometry::aspect() const {
  const double aspect = stored.width * pixel_aspect / stored.height;
  return orientation.quarter_turns % 2 == 0 ? aspect : 1 / aspect;
}

}  // namespace fovea
