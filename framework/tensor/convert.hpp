#pragma once

#include <bit>

#include "framework/tensor/tensor.hpp"

namespace fovea {

// Copies the real numbers of one tensor into another of the same valid shape, whatever their types, scales, padding
// and layouts. Integers are rounded half to even and saturate, and NaN becomes 0. Padding is left as it is.
// Throws ConfigError if the shapes differ.
void convert(const Tensor& from, const Tensor& to, std::endian from_order = std::endian::native,
             std::endian to_order = std::endian::native);

// Writes one element, before any scale, by the same rules.
void store_element(double value, ElementType type, std::byte* address);

}  // namespace fovea
