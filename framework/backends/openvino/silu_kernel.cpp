#include "framework/backends/openvino/silu_kernel.hpp"

#include <algorithm>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "framework/backends/openvino/silu_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fovea::openvino::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

// exp(-x) is 2^(n + f) for a whole n: a polynomial gives 2^f, and n is added to its exponent.
template <typename D, typename V>
HWY_INLINE V silu(D d, V x) {
  const hn::RebindToSigned<D> ints;
  const auto minus_log2e = hn::Set(d, -std::numbers::log2e_v<float>);
  const auto rounder = hn::Set(d, 12582912.0F);  // 1.5 * 2^23: adding it leaves n in the low bits
  const auto bounded = hn::Clamp(x, hn::Set(d, -40.0F), hn::Set(d, 40.0F));
  const auto shifted = hn::MulAdd(bounded, minus_log2e, rounder);
  const auto f = hn::MulSub(bounded, minus_log2e, hn::Sub(shifted, rounder));
  auto power = hn::MulAdd(hn::Set(d, 0.00957010F), f, hn::Set(d, 0.05591786F));
  power = hn::MulAdd(power, f, hn::Set(d, 0.24024745F));
  power = hn::MulAdd(power, f, hn::Set(d, 0.69312181F));  // NOLINT(modernize-use-std-numbers): fitted, not ln 2
  power = hn::MulAdd(power, f, hn::Set(d, 0.99999926F));
  const auto exponential = hn::Add(hn::BitCast(ints, power), hn::ShiftLeft<23>(hn::BitCast(ints, shifted)));
  return hn::Div(x, hn::Add(hn::BitCast(d, exponential), hn::Set(d, 1.0F)));
}

template <bool adds>
HWY_INLINE void activate(Rows<const float> x, Rows<const float> residual, Rows<float> out, size_t rows, size_t length) {
  const hn::ScalableTag<float> d;
  for (size_t row = 0; row < rows; ++row) {
    const float* in = x.data + (row * x.stride);
    const float* extra = adds ? residual.data + (row * residual.stride) : nullptr;
    float* result = out.data + (row * out.stride);
    size_t i = 0;
    for (; i + hn::Lanes(d) <= length; i += hn::Lanes(d)) {
      const auto value = silu(d, hn::LoadU(d, in + i));
      hn::StoreU(adds ? hn::Add(value, hn::LoadU(d, extra + i)) : value, d, result + i);
    }
    if (const size_t rest = length - i; rest > 0) {
      const auto value = silu(d, hn::LoadN(d, in + i, rest));
      hn::StoreN(adds ? hn::Add(value, hn::LoadN(d, extra + i, rest)) : value, d, result + i, rest);
    }
  }
}

void activate_rows(Rows<const float> x, Rows<const float> residual, Rows<float> out, size_t rows, size_t length) {
  residual.data != nullptr ? activate<true>(x, residual, out, rows, length)
                           : activate<false>(x, residual, out, rows, length);
}

// SiLU is max(x, 0) - t / (1 + exp(t)) for t = |x|, and the fourth power of a fitted cubic stands in for the divisor.
template <typename D, typename V>
HWY_INLINE V coarse_silu(D d, V x) {
  const auto t = hn::Abs(x);
  auto root = hn::MulAdd(hn::Set(d, 0.00362056F), t, hn::Set(d, 0.04320989F));
  root = hn::MulAdd(root, t, hn::Set(d, 0.15674877F));
  root = hn::MulAdd(root, t, hn::Set(d, 1.18575693F));
  const auto square = hn::Mul(root, root);
  return hn::NegMulAdd(t, hn::ApproximateReciprocal(hn::Mul(square, square)), hn::Max(x, hn::Zero(d)));
}

template <bool activates, bool adds>
HWY_INLINE void round_each(Rows<const float> x, Rows<const float> residual, ByteRows out, size_t rows, size_t length) {
  const hn::ScalableTag<float> d;
  const hn::RebindToUnsigned<decltype(d)> words;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  constexpr float whole = 8388608;  // 2^23: a sum with it has the nearest whole number in its low bits
  const auto zero = hn::Set(d, whole + out.zero);
  for (size_t row = 0; row < rows; ++row) {
    const float* in = x.data + (row * x.stride);
    const float* extra = adds ? residual.data + (row * residual.stride) : nullptr;
    std::uint8_t* result = out.data + (row * out.stride);
    const auto rounded = [&](const auto& load) HWY_ATTR {
      auto value = load(in);
      if constexpr (activates) value = coarse_silu(d, value);
      if constexpr (adds) value = hn::Add(value, load(extra));
      value = hn::MulAdd(value, load(out.gains), zero);
      return hn::TruncateTo(bytes, hn::BitCast(words, hn::Clamp(value, hn::Set(d, whole), hn::Set(d, whole + 255))));
    };
    size_t i = 0;
    for (; i + hn::Lanes(d) <= length; i += hn::Lanes(d)) {
      hn::StoreU(rounded([&](const float* run) HWY_ATTR { return hn::LoadU(d, run + i); }), bytes, result + i);
    }
    if (const size_t rest = length - i; rest > 0) {
      const auto load_rest = [&](const float* run) HWY_ATTR { return hn::LoadN(d, run + i, rest); };
      hn::StoreN(rounded(load_rest), bytes, result + i, rest);
    }
  }
}

void activate_to_bytes(Rows<const float> x, Rows<const float> residual, ByteRows out, size_t rows, size_t length) {
  residual.data != nullptr ? round_each<true, true>(x, residual, out, rows, length)
                           : round_each<true, false>(x, residual, out, rows, length);
}

void copy_to_bytes(Rows<const float> x, ByteRows out, size_t rows, size_t length) {
  round_each<false, false>(x, {}, out, rows, length);
}

}  // namespace
}  // namespace fovea::openvino::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::openvino {

HWY_EXPORT(activate_rows);
HWY_EXPORT(activate_to_bytes);
HWY_EXPORT(copy_to_bytes);

void silu_rows(Rows<const float> x, Rows<const float> residual, Rows<float> out, size_t rows, size_t length) {
  const bool dense =
      x.stride == length && out.stride == length && (residual.data == nullptr || residual.stride == length);
  HWY_DYNAMIC_DISPATCH(activate_rows)(x, residual, out, dense ? 1 : rows, dense ? rows * length : length);
}

void silu_rows(Rows<const float> x, Rows<const float> residual, ByteRows out, size_t rows, size_t length) {
  HWY_DYNAMIC_DISPATCH(activate_to_bytes)(x, residual, out, rows, length);
}

void copy_rows(Rows<const float> x, Rows<float> out, size_t rows, size_t length) {
  for (size_t row = 0; row < rows; ++row) std::copy_n(x.data + (row * x.stride), length, out.data + (row * out.stride));
}

void copy_rows(Rows<const float> x, ByteRows out, size_t rows, size_t length) {
  HWY_DYNAMIC_DISPATCH(copy_to_bytes)(x, out, rows, length);
}

}  // namespace fovea::openvino
#endif
