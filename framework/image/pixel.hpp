// Reading single samples of an image.
#pragma once

#include <cstring>
#include <utility>

#include "framework/image/image.hpp"

namespace fovea {

// In bytes, from the start of the plane.
inline std::ptrdiff_t offset_of(const Component& from, std::pair<int, int> pixel) {
  const std::ptrdiff_t index = from.offset + ((pixel.first >> from.shift_x) * from.step);
  return ((pixel.second >> from.shift_y) * from.row_stride) + (from.depth > 8 ? 2 * index : index);
}

// From 0 to 255.
inline int sample_at(const std::uint8_t* place, int depth) {
  if (depth <= 8) return *place;
  std::uint16_t word = 0;
  std::memcpy(&word, place, sizeof(word));
  return word >> (depth - 8);
}

}  // namespace fovea
