#pragma once

#include <cstddef>

namespace fovea::openvino {

// Runs of floats that lie `stride` floats apart.
template <typename T>
struct Rows {
  T* data = nullptr;
  size_t stride = 0;
};

// out = x / (1 + exp(-x)), plus `residual` if it has data, for `rows` runs of `length` floats.
// The relative error is under 1e-5.
void silu_rows(Rows<const float> x, Rows<const float> residual, Rows<float> out, size_t rows, size_t length);

}  // namespace fovea::openvino
