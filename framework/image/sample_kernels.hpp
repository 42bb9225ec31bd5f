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
  std::array<float, 3> pad;  // what comes out where there is no picture
};

struct RowPair {
  const std::uint8_t* upper;
  const std::uint8_t* lower;
  float weight;  // of the lower
};

// Mixes `count` samples of two rows, and reads nothing beyond them. It asks for `next` from memory meanwhile: when
// scaling down, rows lie too far apart for the processor to guess.
void blend_rows(RowPair rows, RowPair next, int depth, size_t count, std::uint16_t* out);

// out[i] mixes row[indices[i]] and row[indices[i] + step]. `count` is padded, and two more vectors of `row` are
// readable.
void gather_line(const std::uint16_t* row, int step, const std::int32_t* indices, const float* weights, size_t count,
                 float* out);

// Three lines of components to one line of interleaved pixels. `count` is padded.
void convert_line(const std::array<const float*, 3>& lines, const ColourMap& map, size_t count, float* out);
void convert_line(const std::array<const float*, 3>& lines, const ColourMap& map, size_t count, std::uint8_t* out);

// The same to a line of one channel. Bytes are rounded and saturate, and then have the bits of `flip` inverted.
void convert_channel(const std::array<const float*, 3>& lines, const ColourMap& map, int c, size_t count, float* out);
void convert_channel(const std::array<const float*, 3>& lines, const ColourMap& map, int c, size_t count,
                     std::uint8_t flip, std::uint8_t* out);

// From lines of U and V to pairs of bytes: the second and third channel. `in_luma` gets, twice for each pair, what the
// two add to the first channel.
void convert_chroma(const float* u, const float* v, const ColourMap& map, size_t count, std::uint8_t* pairs,
                    float* in_luma);

}  // namespace fovea
