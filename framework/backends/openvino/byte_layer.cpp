#include "framework/backends/openvino/byte_layer.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "framework/backends/openvino/byte_layer.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fovea::openvino::HWY_NAMESPACE {
namespace {

using Form = ByteLayer::Form;
using Corners = std::span<const std::uint8_t* const>;  // of each pixel's window in the input

#if HWY_ARCH_X86_64 && (HWY_TARGET <= HWY_AVX3_DL || HWY_TARGET == HWY_AVX2)

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t lanes = ByteLayer::lanes;
constexpr bool has_vnni = HWY_TARGET != HWY_AVX2;
constexpr size_t wide = has_vnni ? lanes : lanes / 2;  // filters in a vector
constexpr hn::FixedTag<std::int32_t, wide> sums;
constexpr hn::FixedTag<float, wide> floats;
constexpr hn::FixedTag<std::uint8_t, 4 * wide> bytes;
constexpr hn::FixedTag<std::int8_t, 4 * wide> signed_bytes;
using Words = hn::Vec<decltype(sums)>;

// Given Highway's own type for a sum that a loop carries, GCC keeps two copies of it and runs out of registers.
using Sum = std::int32_t __attribute__((vector_size(4 * wide)));

HWY_INLINE Words words(Sum sum) {
  return {reinterpret_cast<decltype(Words::raw)>(sum)};
}

#if HWY_TARGET == HWY_AVX2

constexpr hn::FixedTag<std::int16_t, 2 * wide> halves;

// Each pair of products saturates at 16 bits, as in OpenVINO's own convolutions on such a CPU.
HWY_INLINE Sum add_products(Sum sum, hn::Vec<decltype(bytes)> values, hn::Vec<decltype(signed_bytes)> taps) {
  const auto pairs = hn::SatWidenMulPairwiseAdd(halves, values, taps);
  return sum + reinterpret_cast<Sum>(hn::WidenMulPairwiseAdd(sums, pairs, hn::Set(halves, 1)).raw);
}

HWY_INLINE Sum add_product(Sum sum, Words value, hn::Vec<decltype(signed_bytes)> tap) {
  const auto product = hn::WidenMulPairwiseAdd(sums, hn::BitCast(halves, value), hn::BitCast(halves, tap));
  return sum + reinterpret_cast<Sum>(product.raw);
}

// OpenVINO makes use of VNNI without AVX-512, and this does not.
bool is_fast() {
  return __builtin_cpu_supports("avxvnni") == 0;
}

#else

HWY_INLINE Sum add_products(Sum sum, hn::Vec<decltype(bytes)> values, hn::Vec<decltype(signed_bytes)> taps) {
  return reinterpret_cast<Sum>(hn::SumOfMulQuadAccumulate(sums, values, taps, words(sum)).raw);
}

HWY_INLINE Sum add_product(Sum sum, Words value, hn::Vec<decltype(signed_bytes)> tap) {
  return add_products(sum, hn::BitCast(bytes, value), tap);
}

bool is_fast() {
  return true;
}

#endif

HWY_INLINE void store(Sum sum, const float* scales, size_t filters, float* out) {
  hn::StoreU(
      hn::MulAdd(hn::ConvertTo(floats, words(sum)), hn::Load(floats, scales), hn::Load(floats, scales + filters)),
      floats, out);
}

// Where the weights of a filter begin, if `lanes` filters have `block` bytes.
constexpr size_t weights_of(size_t filter, size_t block) {
  return (filter / lanes * block) + (filter % lanes * 4);
}

// The sums of `pixels` pixels and `vectors` vectors of filters stay in registers.
template <size_t pixels, size_t vectors>
HWY_INLINE void dense_tile(const Form& form, const std::uint8_t* const* corners, size_t pitch,
                           const std::int8_t* weights, const float* scales, float* out) {
  std::array<Sum, pixels * vectors> totals;
  HWY_UNROLL(24) for (auto& total : totals) total = Sum{};
  const size_t run = 4 * form.quads();
  const size_t block = form.side * run * lanes;
  for (size_t row = 0; row < form.side * pitch; row += pitch) {
    for (size_t at = row; at < row + run; at += 4, weights += 4 * lanes) {
      std::array<hn::Vec<decltype(signed_bytes)>, vectors> taps;
      HWY_UNROLL(4)
      for (size_t v = 0; v < vectors; ++v) taps[v] = hn::Load(signed_bytes, weights + weights_of(v * wide, block));
      HWY_UNROLL(8) for (size_t p = 0; p < pixels; ++p) {
        std::int32_t quad = 0;
        std::memcpy(&quad, corners[p] + at, sizeof quad);
        const auto values = hn::BitCast(bytes, hn::Set(sums, quad));
        HWY_UNROLL(4) for (size_t v = 0; v < vectors; ++v) {
          totals[(p * vectors) + v] = add_products(totals[(p * vectors) + v], values, taps[v]);
        }
      }
    }
  }
  const size_t filters = form.filters;
  HWY_UNROLL(24) for (size_t i = 0; i < pixels * vectors; ++i) {
    const size_t filter = i % vectors * wide;
    store(totals[i], scales + filter, filters, out + (i / vectors * filters) + filter);
  }
}

template <size_t pixels, size_t vectors>
HWY_NOINLINE void dense(const Form& form, Corners corners, size_t pitch, const std::int8_t* weights,
                        const float* scales, float* out) {
  for (size_t filter = 0; filter < form.filters; filter += vectors * wide) {
    for (size_t pixel = 0; pixel < corners.size(); pixel += pixels) {
      dense_tile<pixels, vectors>(form, corners.data() + pixel, pitch,
                                  weights + (filter * form.side * 4 * form.quads()), scales + filter,
                                  out + (pixel * form.filters) + filter);
    }
  }
}

void depthwise(const Form& form, Corners corners, size_t pitch, const std::int8_t* weights, const float* scales,
               float* out) {
  const hn::FixedTag<std::uint8_t, wide> few;
  const size_t channels = form.channels;
  for (size_t channel = 0; channel < channels; channel += wide) {
    const std::int8_t* own = weights + weights_of(channel, lanes * 4 * 9);
    std::array<hn::Vec<decltype(signed_bytes)>, 9> taps;
    HWY_UNROLL(9) for (size_t tap = 0; tap < 9; ++tap) taps[tap] = hn::Load(signed_bytes, own + (tap * 4 * lanes));
    float* result = out + channel;
    for (const std::uint8_t* corner : corners) {
      Sum total{};
      HWY_UNROLL(9) for (size_t tap = 0; tap < 9; ++tap) {
        const auto values = hn::LoadU(few, corner + channel + (tap / 3 * pitch) + (tap % 3 * channels));
        total = add_product(total, hn::PromoteTo(sums, values), taps[tap]);
      }
      store(total, scales + channel, channels, result);
      result += channels;
    }
  }
}

void convolve_pixels(const Form& form, Corners corners, size_t pitch, const std::int8_t* weights, const float* scales,
                     float* out) {
  auto* kernel = dense<4, 2>;
  if constexpr (has_vnni) {
    kernel = form.filters % (2 * lanes) == 0 ? dense<8, 2> : dense<8, 1>;
    if (form.filters % (4 * lanes) == 0) kernel = dense<6, 4>;
  }
  (form.depthwise != 0 ? depthwise : kernel)(form, corners, pitch, weights, scales, out);
}

#else

bool is_fast() {
  return false;
}

void convolve_pixels(const Form& /*form*/, Corners /*corners*/, size_t /*pitch*/, const std::int8_t* /*weights*/,
                     const float* /*scales*/, float* /*out*/) {
  HWY_ABORT("this CPU has no kernels for layers of bytes");
}

#endif

}  // namespace
}  // namespace fovea::openvino::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::openvino {

HWY_EXPORT(is_fast);
HWY_EXPORT(convolve_pixels);

bool ByteLayer::is_supported() {
  return HWY_DYNAMIC_DISPATCH(is_fast)();
}

// The form, the scales, the biases, and the weights as [filters / lanes, rows, quads, lanes, 4]. A depthwise tap has a
// quad to itself, and fills its first 16 bits.
std::vector<std::uint8_t> ByteLayer::pack(const Form& form, std::span<const std::int8_t> weights,
                                          std::span<const float> scales, std::span<const float> biases) {
  const size_t side = form.side;
  const size_t per_filter = weights.size() / form.filters;
  std::vector<float> affine(scales.begin(), scales.end());
  std::vector<std::int8_t> ordered(form.weight_bytes());
  for (size_t filter = 0; filter < form.filters; ++filter) {
    double total = 0;
    for (size_t i = 0; i < per_filter; ++i) {
      const size_t place = form.depthwise != 0 ? 4 * (i % side) : (i % side * form.channels) + (i / side / side);
      const size_t quad = (((filter / lanes * side) + (i / side % side)) * form.quads()) + (place / 4);
      std::int8_t* weight = &ordered[(((quad * lanes) + (filter % lanes)) * 4) + (place % 4)];
      total += * weight = weights[(filter * per_filter) + i];
      if (form.depthwise != 0 && *weight < 0) weight[1] = -1;
    }
    affine.push_back(static_cast<float>(biases[filter] - (total * form.zero * scales[filter])));
  }
  std::vector<std::uint8_t> packed(sizeof form + (affine.size() * sizeof(float)) + ordered.size());
  std::memcpy(packed.data(), &form, offsetof(Form, depthwise) + sizeof form.depthwise);
  std::memcpy(&packed[sizeof form], affine.data(), affine.size() * sizeof(float));
  std::memcpy(&packed[packed.size() - ordered.size()], ordered.data(), ordered.size());
  return packed;
}

ByteLayer::ByteLayer(std::span<const std::uint8_t>& packed) {
  std::memcpy(&form_, packed.data(), sizeof form_);
  affine_.resize(size_t{2} * form_.filters);
  std::memcpy(affine_.data(), &packed[sizeof form_], affine_.size() * sizeof(float));
  const auto weights = packed.subspan(sizeof form_ + (affine_.size() * sizeof(float)), form_.weight_bytes());
  weights_.assign(weights.begin(), weights.end());
  packed = {weights.end(), packed.end()};
}

const std::uint8_t* ByteLayer::padded(const std::uint8_t* input, std::vector<std::uint8_t>& room) const {
  if (form_.pad == 0 && form_.channels % 4 == 0) return input;
  const size_t row = size_t{form_.width} * form_.channels;
  const size_t margin = size_t{form_.pad} * form_.channels;
  const size_t rim = (form_.pad * (row + (2 * margin))) + margin;
  const size_t bytes = (form_.height * (row + (2 * margin))) + (2 * rim) + 3;  // the last quad may reach beyond
  if (room.size() < bytes) room.resize(bytes);
  const auto zero = static_cast<std::uint8_t>(form_.zero);
  std::uint8_t* to = std::fill_n(room.data(), rim, zero);
  for (size_t y = 0; y < form_.height; ++y) to = std::fill_n(std::copy_n(input + (y * row), row, to), 2 * margin, zero);
  std::fill_n(to, rim, zero);
  return room.data();
}

void ByteLayer::convolve(const std::uint8_t* input, size_t first, size_t count, float* out) const {
  const size_t width = form_.after(form_.width);
  const size_t pitch = (form_.width + (size_t{2} * form_.pad)) * form_.channels;
  const size_t step = size_t{form_.stride} * form_.channels;
  size_t x = first % width;
  size_t row = first / width * form_.stride * pitch;
  for (size_t done = 0; done < count; done += pixel_step) {
    // Those beyond the last pixel read the picture's first window.
    std::array<const std::uint8_t*, pixel_step> corners;
    const size_t own = std::min(pixel_step, count - done);
    for (auto* corner = corners.data(); corner < corners.data() + own;) {
      const size_t run = std::min<size_t>(corners.data() + own - corner, width - x);
      for (size_t end = x + run; x < end; ++x) *corner++ = input + row + (x * step);
      if (x < width) continue;
      x = 0;
      row += form_.stride * pitch;
    }
    std::fill(corners.begin() + own, corners.end(), input);
    HWY_DYNAMIC_DISPATCH(convolve_pixels)(form_, corners, pitch, weights_.data(), affine_.data(),
                                          out + (done * form_.filters));
  }
}

}  // namespace fovea::openvino
#endif
