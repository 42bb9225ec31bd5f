#pragma once

#include <cstddef>
#include <cstdint>

namespace fovea::openvino {

// Runs of numbers that lie `stride` numbers apart.
template <typename T>
struct Rows {
  T* data = nullptr;
  size_t stride = 0;
};

// out = x / (1 + exp(-x)), plus `residual` if it has data, for `rows` runs of `length` floats.
// The relative error is under 1e-5.
void silu_rows(Rows<const float> x, Rows<const float> residual, Rows<float> out, size_t rows, size_t length);

// Bytes that hold the nearest to x * gain + zero, with a gain for each place in a run.
struct ByteRows : Rows<std::uint8_t> {
  const float* gains = nullptr;
  float zero = 0;  // a whole number
};

// The same into bytes, with an error under 0.001 before rounding.
void silu_rows(Rows<const float> x, Rows<const float> residual, ByteRows out, size_t rows, size_t length);

void copy_rows(Rows<const float> x, Rows<float> out, size_t rows, size_t length);
void copy_rows(Rows<const float> x, ByteRows out, size_t rows, size_t length);

}  // namespace fovea::openvino
