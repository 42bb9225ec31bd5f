// The loops of Table over plain floats, with the SIMD that the CPU has.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fovea {

// `count` cells of `fields` floats each. Strides are in floats, and one of them is 1.
struct FloatCells {
  const float* values;
  size_t count;
  size_t fields;
  std::ptrdiff_t cell_stride;
  std::ptrdiff_t field_stride;
};

// The index of the first of `count` values that reaches `threshold`, or `count`.
using FirstReaching = size_t (*)(const float* values, size_t count, float threshold);
FirstReaching first_reaching_kernel();

// The highest of `count` values that is not NaN, or -infinity.
float highest_value(const float* values, size_t count);

// As Table's functions of these names.
void best_fields(const FloatCells& cells, std::uint8_t* fields);
void mark_above(const float* values, size_t count, float bar, std::uint8_t* marks);
void weighted_sums(const FloatCells& cells, const float* weights, float* sums);

}  // namespace fovea
