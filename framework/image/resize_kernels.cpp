#include "framework/image/resize_kernels.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "framework/image/resize_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "framework/support/highway_ops.hpp"

HWY_BEFORE_NAMESPACE();
namespace fovea::HWY_NAMESPACE {
namespace {

template <bool pairs>
HWY_INLINE void halve_row(const std::uint8_t* upper, std::ptrdiff_t pitch, size_t count, std::uint8_t* out) {
  const std::uint8_t* lower = upper + pitch;
  size_t done = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::CappedTag<std::uint8_t, row_alignment> d;
  const hn::Repartition<std::int16_t, decltype(d)> words;
  const auto ones = hn::Set(hn::RebindToSigned<decltype(d)>(), 1);
  const auto neighbours = hn::Dup128VecFromValues(d, 0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15);
  const size_t lanes = hn::Lanes(d);
  constexpr size_t cache_line = 64;
  constexpr size_t ahead = 12'000;  // bytes
  const auto sums = [&](const std::uint8_t* from) HWY_ATTR {
    const auto bytes = hn::LoadU(d, from);
    return hn::SatWidenMulPairwiseAdd(words, pairs ? hn::TableLookupBytes(bytes, neighbours) : bytes, ones);
  };
  const auto means = [&](size_t at) HWY_ATTR {
    return hn::ShiftRight<2>(hn::Add(hn::Add(sums(upper + at), sums(lower + at)), hn::Set(words, 2)));
  };
  // The last vector overlaps the one before it.
  while (count >= lanes && done < count) {
    const size_t at = HWY_MIN(done, count - lanes);
    // Memory is nearly twice as fast when it is asked for in order, and not two rows side by side.
    for (size_t line = 0; line < 4 * lanes; line += cache_line) __builtin_prefetch(upper + ahead + (4 * at) + line);
    hn::StoreU(hn::OrderedDemote2To(d, means(2 * at), means((2 * at) + lanes)), d, out + at);
    done = at + lanes;
  }
#endif
  for (; done < count; ++done) {
    const size_t at = (2 * done) - (pairs ? done % 2 : 0);
    const size_t next = at + (pairs ? 2 : 1);
    out[done] = static_cast<std::uint8_t>((upper[at] + upper[next] + lower[at] + lower[next] + 2) / 4);
  }
}

void halve(PlaneRows from, bool pairs, size_t count, int rows, std::uint8_t* to, std::ptrdiff_t pitch) {
  for (const std::uint8_t* upper = from.first; rows > 0; --rows, upper += 2 * from.pitch, to += pitch) {
    pairs ? halve_row<true>(upper, from.pitch, count, to) : halve_row<false>(upper, from.pitch, count, to);
  }
}

void mix(const std::array<const float*, 3>& lines, const Mix& first, const Mix* second, size_t count,
         std::uint8_t* HWY_RESTRICT out) {
  const hn::CappedTag<float, widest_vector> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  const auto mixed = [&](const Mix& how, size_t at) HWY_ATTR {
    auto sum = hn::Set(d, how.bias);
    for (size_t c = 0; c < 3; ++c) sum = hn::MulAdd(hn::LoadU(d, lines[c] + at), hn::Set(d, how.weights[c]), sum);
    return hn::DemoteTo(bytes, hn::NearestInt(sum));
  };
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    if (second != nullptr) {
      hn::StoreInterleaved2(mixed(first, i), mixed(*second, i), bytes, out + (2 * i));
    } else {
      hn::StoreU(mixed(first, i), bytes, out + i);
    }
  }
}

// In 16 bits: samples times 128 and weights over 4 give 32nds of a level.
bool colour(const std::array<const std::uint8_t*, 3>& rows, bool pairs, const ColourMap& map, size_t count,
            std::uint8_t* HWY_RESTRICT out) {
#if HWY_TARGET == HWY_SCALAR
  (void)rows, (void)pairs, (void)map, (void)count, (void)out;
  return false;
#else
  const hn::CappedTag<std::int16_t, 2 * widest_vector> d;
  const hn::Repartition<std::int32_t, decltype(d)> wide;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  if (count < hn::Lanes(d)) return false;
  std::array<std::array<std::int16_t, 4>, 3> terms{};
  for (size_t c = 0; c < 3; ++c) {
    const auto& row = map.matrix[c];
    for (size_t k = 0; k < 3; ++k) terms[c][k] = static_cast<std::int16_t>(std::lrint(row[k] * blend_unit * 8192));
    terms[c][3] =
        static_cast<std::int16_t>(std::lrint(32 * (map.bias[c] + (128 * blend_unit * (row[1] + row[2])) + 0.5F)));
  }
  for (size_t done = 0; done < count; done += hn::Lanes(d)) {
    const size_t at = HWY_MIN(done, count - hn::Lanes(d));  // the last vector overlaps the one before it
    const auto chroma = [&](int c) HWY_ATTR {
      const auto both = pairs ? hn::BitCast(wide, hn::PromoteTo(d, hn::LoadU(bytes, rows[1] + at)))
                              : hn::PromoteTo(wide, hn::LoadU(hn::Half<decltype(bytes)>(), rows[c] + (at / 2)));
      const auto own = pairs && c == 2 ? hn::ShiftRight<16>(both) : hn::And(both, hn::Set(wide, 0xff));
      return hn::ShiftLeft<7>(hn::Sub(hn::BitCast(d, hn::Or(own, hn::ShiftLeft<16>(own))), hn::Set(d, 128)));
    };
    const auto y = hn::ShiftLeft<7>(hn::PromoteTo(d, hn::LoadU(bytes, rows[0] + at)));
    const auto u = chroma(1);
    const auto v = chroma(2);
    const auto channel = [&](size_t c) HWY_ATTR {
      auto sum = hn::Add(hn::MulFixedPoint15(y, hn::Set(d, terms[c][0])), hn::Set(d, terms[c][3]));
      sum = hn::Add(sum, hn::MulFixedPoint15(u, hn::Set(d, terms[c][1])));
      sum = hn::Add(sum, hn::MulFixedPoint15(v, hn::Set(d, terms[c][2])));
      return hn::DemoteTo(bytes, hn::ShiftRight<5>(sum));
    };
    hn::StoreInterleaved3(channel(0), channel(1), channel(2), bytes, out + (3 * at));
  }
  return true;
#endif
}

}  // namespace
}  // namespace fovea::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea {

HWY_EXPORT(halve);
HWY_EXPORT(mix);
HWY_EXPORT(colour);

void halve_plane(PlaneRows from, bool pairs, size_t count, int rows, std::uint8_t* to, std::ptrdiff_t pitch) {
  HWY_DYNAMIC_DISPATCH(halve)(from, pairs, count, rows, to, pitch);
}

void mix_line(const std::array<const float*, 3>& lines, const Mix& first, const Mix* second, size_t count,
              std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(mix)(lines, first, second, count, out);
}

bool colour_row(const std::array<const std::uint8_t*, 3>& rows, bool pairs, const ColourMap& map, size_t count,
                std::uint8_t* out) {
  return HWY_DYNAMIC_DISPATCH(colour)(rows, pairs, map, count, out);
}

}  // namespace fovea
#endif
