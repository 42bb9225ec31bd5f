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

// Bytes that hold the nearest to x * gain + bias, with a gain and a bias for each place in a run.
struct ByteRows : Rows<std::uint8_t> {
  const float* gains = nullptr;
  const float* biases = nullptr;
};

// The same into bytes, with a relative error under 1e-3 before rounding.
void silu_rows(Rows<const float> x, Rows<const float> residual, ByteRows out, size_t rows, size_t length);

void copy_rows(Rows<const float> x, Rows<float> out, size_t rows, size_t length);
void copy_rows(Rows<const float> x, ByteRows out, size_t rows, size_t length);

}  // namespace fovea::openvino
