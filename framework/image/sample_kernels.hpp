// The inner loops of sample(), compiled for each instruction set and chosen at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace fovea {

// One level of an 8-bit sample, in the 16-bit numbers that blend_rows gives.
inline constexpr int blend_unit = 256;

// Lines are rounded up to whole vectors.
inline constexpr size_t widest_vector = 16;
constexpr size_t padded(size_t count) {
  return (count + widest_vector - 1) / widest_vector * widest_vector;
}

// out[c] = clamp(matrix[c] . in + bias[c], 0, 255) * gain[c] + offset[c]
struct ColourMap {
  std::array<std::array<float, 3>, 3> matrix;
  std::array<float, 3> bias;
  std::array<float, 3> gain;
  std::array<float, 3> offset;
};

struct RowPair {
  const std::uint8_t* upper;
  const std::uint8_t* lower;
  float weight;  // of the lower
};

// Mixes `count` samples of two rows, and reads nothing beyond them. It asks for `next` from memory meanwhile: when
// scaling down, rows lie too far apart for the processor to guess.
void blend_rows(RowPair rows, RowPair next, int depth, size_t count, std::uint16_t* out);

// out[i] mixes row[indices[i]] and row[indices[i] + step]. `count` is padded, and one more word of `row` is readable.
void gather_line(const std::uint16_t* row, int step, const std::int32_t* indices, const float* weights, size_t count,
                 float* out);

// Three lines of components to one line of interleaved pixels. `count` is padded.
void convert_line(const std::array<const float*, 3>& lines, const ColourMap& map, size_t count, float* out);

}  // namespace fovea
