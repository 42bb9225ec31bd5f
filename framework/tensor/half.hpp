// IEEE 754 half floats. GCC 11 and Highway 1.0 convert none on every architecture.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace fovea {

inline float from_half(std::uint16_t half) {
  const std::uint32_t bits = half & 0x7fffU;
  // An exponent of all ones stays so, and any other gets the bias of a float.
  const std::uint32_t bias = bits >= 0x7c00U ? 224 : 112;
  const float size =
      bits < 0x400U ? static_cast<float>(bits) * 0x1p-24F : std::bit_cast<float>((bits << 13U) + (bias << 23U));
  return half == bits ? size : -size;
}

// Rounds half to even. What is too large becomes infinite.
inline std::uint16_t to_half(float value) {
  const std::uint32_t sign = std::signbit(value) ? 0x8000U : 0;
  const float size = std::abs(value);
  if (std::isnan(size)) return sign | 0x7e00U;
  if (size < 0x1p-14F) return sign | std::lrint(size * 0x1p24F);
  const std::uint32_t bits = std::bit_cast<std::uint32_t>(size) - (112U << 23U);
  return sign | std::min((bits + 0xfffU + ((bits >> 13U) & 1U)) >> 13U, 0x7c00U);
}

}  // namespace fovea
