// Coordinates are continuous: pixel (0, 0) covers the square from (0, 0) to (1, 1).
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <utility>
#include <vector>

namespace fovea {

// Larger frames are refused.
inline constexpr int largest_side = 16384;

struct Size {
  int width = 0;
  int height = 0;
  auto operator<=>(const Size&) const = default;
};

// Throws Error if a side is over `largest_side`.
void check_frame_size(std::int64_t width, std::int64_t height);

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

  static Box centred(float x, float y, float width, float height) {
    return {x - (width / 2), y - (height / 2), x + (width / 2), y + (height / 2)};
  }
  static Box of(Size size) { return {0, 0, static_cast<float>(size.width), static_cast<float>(size.height)}; }

  [[nodiscard]] float width() const { return right - left; }
  [[nodiscard]] float height() const { return bottom - top; }
  [[nodiscard]] float area() const { return width() * height(); }
  [[nodiscard]] float centre_x() const { return (left + right) / 2; }
  [[nodiscard]] float centre_y() const { return (top + bottom) / 2; }
  // The smallest box that holds both.
  [[nodiscard]] Box around(const Box& other) const {
    return {std::min(left, other.left), std::min(top, other.top), std::max(right, other.right),
            std::max(bottom, other.bottom)};
  }
  [[nodiscard]] Box grown(float margin) const { return {left - margin, top - margin, right + margin, bottom + margin}; }
  [[nodiscard]] bool contains(const Box& other) const { return around(other) == *this; }
  // False also if a coordinate is NaN or infinite.
  [[nodiscard]] bool has_area() const;
  [[nodiscard]] Box clipped(const Rect& bounds) const;
  [[nodiscard]] Box intersection(const Box& other) const;
  // The whole pixels that it touches.
  [[nodiscard]] Rect pixels() const;
  bool operator==(const Box&) const = default;
};

// Regions as users give them: left, top, right and bottom of each. Throws ConfigError.
std::vector<Box> to_regions(const std::vector<float>& numbers);
// Such a region in pixels: one that lies within 0 and 1 is in fractions of the picture.
Box region_in(const Box& region, Size picture);

// The intersection of two boxes over their union.
float overlap(const Box& a, const Box& b);

// x' = xx x + xy y + x0, and y' = yx x + yy y + y0.
struct Affine {
  double xx = 1, xy = 0, x0 = 0;
  double yx = 0, yy = 1, y0 = 0;

  static Affine shift(double x, double y) { return {1, 0, x, 0, 1, y}; }
  static Affine scale(double x, double y) { return {x, 0, 0, 0, y, 0}; }

  [[nodiscard]] Affine then(const Affine& next) const;
  [[nodiscard]] Affine inverse() const;
  // Whether it only shifts, scales, mirrors and turns by right angles.
  [[nodiscard]] bool keeps_axes() const { return (xy == 0 && yx == 0) || (xx == 0 && yy == 0); }
  [[nodiscard]] std::pair<float, float> point(float x, float y) const {
    return {static_cast<float>((xx * x) + (xy * y) + x0), static_cast<float>((yx * x) + (yy * y) + y0)};
  }
  // The smallest box around the mapped corners.
  [[nodiscard]] Box operator()(const Box& box) const;
  bool operator==(const Affine&) const = default;
};

// What makes a stored picture upright: mirror it left to right if `mirrored`, then turn it clockwise.
struct Orientation {
  int quarter_turns = 0;
  bool mirrored = false;

  bool operator==(const Orientation&) const = default;
};

// How the pixels of a frame relate to the scene.
struct FrameGeometry {
  Size stored;
  Orientation orientation;
  double pixel_aspect = 1;  // a stored pixel's width over its height

  [[nodiscard]] Size upright() const;
  [[nodiscard]] Affine stored_to_upright() const;
  // Width over height of the picture as a player shows it.
  [[nodiscard]] double aspect() const;
  // The same for one upright pixel.
  [[nodiscard]] double upright_pixel_aspect() const;
  bool operator==(const FrameGeometry&) const = default;
};

}  // namespace fovea
