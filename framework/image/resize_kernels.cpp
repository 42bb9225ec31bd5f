#include "framework/image/resize_kernels.hpp"

#include "framework/image/sample_kernels.hpp"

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

}  // namespace
}  // namespace fovea::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea {

HWY_EXPORT(halve);
HWY_EXPORT(mix);

void halve_plane(PlaneRows from, bool pairs, size_t count, int rows, std::uint8_t* to, std::ptrdiff_t pitch) {
  HWY_DYNAMIC_DISPATCH(halve)(from, pairs, count, rows, to, pitch);
}

void mix_line(const std::array<const float*, 3>& lines, const Mix& first, const Mix* second, size_t count,
              std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(mix)(lines, first, second, count, out);
}

}  // namespace fovea
#endif
