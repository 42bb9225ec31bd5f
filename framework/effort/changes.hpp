#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "framework/image/pyramid.hpp"

namespace fovea {

// One value for each square cell of a stored frame.
template <typename T>
struct Cells {
  Size size;
  float side = 1;  // in pixels
  std::vector<T> values;

  // Calls `visit` with the index of each cell that the box touches.
  template <typename Visit>
  void within(const Box& box, const Visit& visit) const {
    const Box part = Affine::scale(1 / side, 1 / side)(box).intersection(Box::of(size));
    const Rect cells = part.has_area() ? part.pixels() : Rect();
    for (int y = cells.y; y < cells.y + cells.height; ++y) {
      for (int x = cells.x; x < cells.x + cells.width; ++x) visit((size_t{1} * y * size.width) + x);
    }
  }

  [[nodiscard]] bool any(const Box& box) const {
    bool found = false;
    within(box, [&](size_t cell) { found = found || values[cell]; });
    return found;
  }

  [[nodiscard]] Box box(size_t cell) const {
    const auto [row, column] = std::div(static_cast<int>(cell), size.width);
    return Affine::shift(column, row).then(Affine::scale(side, side))({0, 0, 1, 1});
  }
};

using ChangeMap = Cells<std::uint8_t>;

// Finds where frames differ from an earlier picture, on a small level of their pyramids. Noise and a change of the
// whole picture's brightness do not count.
class Changes {
 public:
  // `grain` is the side, in pixels of the frame, that a cell should have at most. All cells count as changed in the
  // first frame, and in one of a new size.
  const ChangeMap& compare(const Pyramid& frame, float grain);
  // Later frames are compared with the last one, in the cells that the region touches.
  void accept(const Box& region);
  void accept_all();

  [[nodiscard]] const ChangeMap& map() const { return map_; }

 private:
  using Planes = std::array<std::vector<std::uint8_t>, 3>;  // Y, U and V, padded to whole cells

  void copy(const Image& level);
  void measure_gain();
  void measure_differences();

  Size frame_;
  ChangeMap map_;
  Planes current_;
  Planes reference_;  // empty until a whole frame is accepted
  float gain_ = 1;    // of the brightness, from the reference to the current frame
  std::vector<std::uint16_t> differences_;
};

}  // namespace fovea
