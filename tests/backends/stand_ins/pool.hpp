#pragma once

#include <algorithm>

#include "framework/tensor/convert.hpp"

namespace fovea {

// What the model `pool` computes from [count, 3, 32, 32]: the mean of each 2x2, or the greatest of each 4x4.
inline std::vector<float> pooled(const std::vector<float>& values, size_t side) {
  const size_t cells = 32 / side;
  std::vector<float> result(values.size() / side / side);
  for (size_t i = 0; i < values.size(); ++i) {
    float& cell = result[(i / 32 / side * cells) + (i % 32 / side)];
    cell = side == 2 ? cell + (values[i] / 4) : std::max(cell, values[i]);
  }
  return result;
}

inline void run_pool(const Tensor& input, const std::vector<Tensor>& outputs) {
  for (size_t side = 2; const Tensor& output : outputs) {
    auto values = pooled(real_values(input), side);
    convert(dense_tensor("", ElementType::f32, output.shape, values.data()), output);
    side *= 2;
  }
}

}  // namespace fovea
