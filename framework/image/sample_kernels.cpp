#include "framework/image/sample_kernels.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "framework/image/sample_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "framework/support/highway_ops.hpp"

HWY_BEFORE_NAMESPACE();
namespace fovea::HWY_NAMESPACE {
namespace {

void blend_bytes(RowPair rows, RowPair next, size_t count, std::uint16_t* out) {
  const auto [upper, lower, weight] = rows;
  const hn::ScalableTag<std::uint16_t> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  const auto share = static_cast<std::uint16_t>(std::lrint(weight * blend_unit));
  const auto rest = static_cast<std::uint16_t>(blend_unit - share);
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    __builtin_prefetch(next.upper + i);
    __builtin_prefetch(next.lower + i);
    const auto a = hn::Mul(hn::PromoteTo(d, hn::LoadU(bytes, upper + i)), hn::Set(d, rest));
    const auto b = hn::Mul(hn::PromoteTo(d, hn::LoadU(bytes, lower + i)), hn::Set(d, share));
    hn::StoreU(hn::Add(a, b), d, out + i);
  }
  for (; i < count; ++i) out[i] = static_cast<std::uint16_t>((upper[i] * rest) + (lower[i] * share));
}

void blend_words(const std::uint16_t* upper, const std::uint16_t* lower, int depth, float weight, size_t count,
                 std::uint16_t* out) {
  const hn::ScalableTag<std::uint16_t> d;
  const auto share = hn::Set(d, static_cast<std::uint16_t>(weight * 0xffff));
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto a = hn::MulHigh(hn::ShiftLeftSame(hn::LoadN(d, upper + i, count - i), 16 - depth), hn::Not(share));
    const auto b = hn::MulHigh(hn::ShiftLeftSame(hn::LoadN(d, lower + i, count - i), 16 - depth), share);
    hn::StoreN(hn::Add(a, b), d, out + i, count - i);
  }
}

void gather(const std::uint16_t* row, int step, const std::int32_t* indices, const float* weights, size_t count,
            float* out) {
  const hn::CappedTag<float, widest_vector> d;
  const hn::RebindToSigned<decltype(d)> ints;
  const auto low_word = hn::Set(ints, 0xffff);
  const auto* words = reinterpret_cast<const std::int32_t*>(row);
  const hn::Rebind<std::uint16_t, decltype(d)> halves;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  for (size_t i = 0; i < count; i += lanes) {
    const auto at = hn::LoadU(ints, indices + i);
    const auto place = hn::Sub(at, hn::Set(ints, indices[i]));
    auto first = hn::Zero(ints);
    auto next = first;
    if (hn::AllTrue(ints, hn::Eq(hn::AndNot(hn::Set(ints, (2 * lanes) - 1), place), hn::Zero(ints)))) {
      // Samples that lie within two vectors are picked from those, which is several times faster than gathering.
      const auto picks = hn::IndicesFromVec(ints, hn::And(place, hn::Set(ints, lanes - 1)));
      const auto pick = [&](const std::uint16_t* from) HWY_ATTR {
        return hn::IfThenElse(hn::Lt(place, hn::Set(ints, lanes)),
                              hn::TableLookupLanes(hn::PromoteTo(ints, hn::LoadU(halves, from)), picks),
                              hn::TableLookupLanes(hn::PromoteTo(ints, hn::LoadU(halves, from + lanes)), picks));
      };
      first = pick(row + indices[i]);
      next = pick(row + indices[i] + step);
    } else {
      // In a plane of its own, one 32-bit load brings both neighbours.
      const auto offsets = hn::ShiftLeft<1>(at);
      first = hn::GatherOffset(ints, words, offsets);
      next = step == 1 ? hn::ShiftRight<16>(first)
                       : hn::GatherOffset(ints, words, hn::Add(offsets, hn::Set(ints, 2 * step)));
    }
    const auto a = hn::ConvertTo(d, hn::And(first, low_word));
    const auto b = hn::ConvertTo(d, hn::And(next, low_word));
    hn::StoreU(hn::MulAdd(hn::Sub(b, a), hn::LoadU(d, weights + i), a), d, out + i);
  }
}

template <typename D, typename V>
HWY_INLINE V channel(D d, const ColourMap& map, int c, V first, V second, V third) {
  auto value = hn::MulAdd(first, hn::Set(d, map.matrix[c][0]), hn::Set(d, map.bias[c]));
  value = hn::MulAdd(second, hn::Set(d, map.matrix[c][1]), value);
  value = hn::MulAdd(third, hn::Set(d, map.matrix[c][2]), value);
  value = hn::Clamp(value, hn::Zero(d), hn::Set(d, 255));
  return hn::MulAdd(value, hn::Set(d, map.gain[c]), hn::Set(d, map.offset[c]));
}

void convert(const std::array<const float*, 3>& lines, const ColourMap& map, size_t count, float* HWY_RESTRICT out) {
  const hn::CappedTag<float, widest_vector> d;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto a = hn::LoadU(d, lines[0] + i);
    const auto b = hn::LoadU(d, lines[1] + i);
    const auto c = hn::LoadU(d, lines[2] + i);
    hn::StoreInterleaved3(channel(d, map, 0, a, b, c), channel(d, map, 1, a, b, c), channel(d, map, 2, a, b, c), d,
                          out + (3 * i));
  }
}

template <typename D>
HWY_INLINE auto channel_at(D d, const std::array<const float*, 3>& lines, const ColourMap& map, int c, size_t i) {
  return channel(d, map, c, hn::LoadU(d, lines[0] + i), hn::LoadU(d, lines[1] + i), hn::LoadU(d, lines[2] + i));
}

void convert_floats(const std::array<const float*, 3>& lines, const ColourMap& map, int c, size_t count,
                    float* HWY_RESTRICT out) {
  const hn::CappedTag<float, widest_vector> d;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) hn::StoreU(channel_at(d, lines, map, c, i), d, out + i);
}

void convert_bytes(const std::array<const float*, 3>& lines, const ColourMap& map, int c, size_t count,
                   std::uint8_t flip, std::uint8_t* HWY_RESTRICT out) {
  const hn::CappedTag<float, widest_vector> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto values = hn::DemoteTo(bytes, hn::NearestInt(channel_at(d, lines, map, c, i)));
    hn::StoreU(hn::Xor(values, hn::Set(bytes, flip)), bytes, out + i);
  }
}

void convert_pixels(const std::array<const float*, 3>& lines, const ColourMap& map, size_t count,
                    std::uint8_t* HWY_RESTRICT out) {
  const hn::CappedTag<float, widest_vector> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    hn::StoreInterleaved3(hn::DemoteTo(bytes, hn::NearestInt(channel_at(d, lines, map, 0, i))),
                          hn::DemoteTo(bytes, hn::NearestInt(channel_at(d, lines, map, 1, i))),
                          hn::DemoteTo(bytes, hn::NearestInt(channel_at(d, lines, map, 2, i))), bytes, out + (3 * i));
  }
}

void convert_pairs(const float* u, const float* v, const ColourMap& map, size_t count, std::uint8_t* HWY_RESTRICT pairs,
                   float* HWY_RESTRICT in_luma) {
  const hn::CappedTag<float, widest_vector> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto a = hn::LoadU(d, u + i);
    const auto b = hn::LoadU(d, v + i);
    hn::StoreInterleaved2(hn::DemoteTo(bytes, hn::NearestInt(channel(d, map, 1, hn::Zero(d), a, b))),
                          hn::DemoteTo(bytes, hn::NearestInt(channel(d, map, 2, hn::Zero(d), a, b))), bytes,
                          pairs + (2 * i));
    const auto added = hn::MulAdd(a, hn::Set(d, map.matrix[0][1]), hn::Mul(b, hn::Set(d, map.matrix[0][2])));
    hn::StoreInterleaved2(added, added, d, in_luma + (2 * i));
  }
}

}  // namespace
}  // namespace fovea::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea {

HWY_EXPORT(blend_bytes);
HWY_EXPORT(blend_words);
HWY_EXPORT(gather);
HWY_EXPORT(convert);
HWY_EXPORT(convert_floats);
HWY_EXPORT(convert_bytes);
HWY_EXPORT(convert_pixels);
HWY_EXPORT(convert_pairs);

void blend_rows(RowPair rows, RowPair next, int depth, size_t count, std::uint16_t* out) {
  if (depth == 8) {
    HWY_DYNAMIC_DISPATCH(blend_bytes)(rows, next, count, out);
  } else {
    const auto words = [](const std::uint8_t* row) { return reinterpret_cast<const std::uint16_t*>(row); };
    HWY_DYNAMIC_DISPATCH(blend_words)(words(rows.upper), words(rows.lower), depth, rows.weight, count, out);
  }
}

void gather_line(const std::uint16_t* row, int step, const std::int32_t* indices, const float* weights, size_t count,
                 float* out) {
  HWY_DYNAMIC_DISPATCH(gather)(row, step, indices, weights, count, out);
}

void convert_line(const std::array<const float*, 3>& lines, const ColourMap& map, size_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(convert)(lines, map, count, out);
}

void convert_line(const std::array<const float*, 3>& lines, const ColourMap& map, size_t count, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(convert_pixels)(lines, map, count, out);
}

void convert_channel(const std::array<const float*, 3>& lines, const ColourMap& map, int c, size_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(convert_floats)(lines, map, c, count, out);
}

void convert_channel(const std::array<const float*, 3>& lines, const ColourMap& map, int c, size_t count,
                     std::uint8_t flip, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(convert_bytes)(lines, map, c, count, flip, out);
}

void convert_chroma(const float* u, const float* v, const ColourMap& map, size_t count, std::uint8_t* pairs,
                    float* in_luma) {
  HWY_DYNAMIC_DISPATCH(convert_pairs)(u, v, map, count, pairs, in_luma);
}

}  // namespace fovea
#endif
