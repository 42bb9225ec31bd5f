// The inner loops of resizing, compiled for each instruction set and chosen at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "framework/image/sample_kernels.hpp"

namespace fovea {

// Rows that are written have room for a whole number of these.
inline constexpr int row_alignment = 64;

struct PlaneRows {
  const std::uint8_t* first;
  std::ptrdiff_t pitch;
};

// Each of `count` bytes in `rows` rows is the rounded mean of 2x2 samples. With `pairs`, two components alternate.
void halve_plane(PlaneRows from, bool pairs, size_t count, int rows, std::uint8_t* to, std::ptrdiff_t pitch);

struct Mix {
  std::array<float, 3> weights;
  float bias;
};

// out[i] = weights . lines[i] + bias, as a byte. With a `second` mix, the two alternate. `count` is padded.
void mix_line(const std::array<const float*, 3>& lines, const Mix& first, const Mix* second, size_t count,
              std::uint8_t* out);

// An even `count` of pixels from rows of Y, U and V to packed bytes, without the map's gain and offset. Two pixels
// share a U and a V, which with `pairs` alternate in the second row. False if that is less than a vector.
bool colour_row(const std::array<const std::uint8_t*, 3>& rows, bool pairs, const ColourMap& map, size_t count,
                std::uint8_t* out);

}  // namespace fovea
