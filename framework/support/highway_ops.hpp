// `hn`: Highway's operations for the current target, with those that Highway 1.0 lacks.
// Kernels include this once for each target, after <hwy/highway.h>, so it has no guard.
#include <algorithm>
#include <cstdint>

#ifndef HWY_DYNAMIC_POINTER
#define HWY_DYNAMIC_POINTER(function) &HWY_DYNAMIC_DISPATCH(function)
#endif

namespace fovea::HWY_NAMESPACE::hn {
using namespace hwy::HWY_NAMESPACE;
}

#if HWY_MAJOR == 1 && HWY_MINOR == 0
HWY_BEFORE_NAMESPACE();
namespace fovea::HWY_NAMESPACE::hn {

template <typename D>
HWY_INLINE Vec<D> LoadNOr(Vec<D> rest, D d, const TFromD<D>* from, size_t count) {
  if (count >= Lanes(d)) return LoadU(d, from);
  TFromD<D> lanes[MaxLanes(D())];
  StoreU(rest, d, lanes);
  std::copy_n(from, count, lanes);
  return LoadU(d, lanes);
}

template <typename D>
HWY_INLINE Vec<D> LoadN(D d, const TFromD<D>* from, size_t count) {
  return hn::LoadNOr(Zero(d), d, from, count);
}

template <typename D>
HWY_INLINE void StoreN(Vec<D> vector, D d, TFromD<D>* to, size_t count) {
  if (count >= Lanes(d)) return StoreU(vector, d, to);
  TFromD<D> lanes[MaxLanes(D())];
  StoreU(vector, d, lanes);
  std::copy_n(lanes, count, to);
}

template <typename D>
HWY_INLINE TFromD<D> ReduceMax(D d, Vec<D> vector) {
  return GetLane(MaxOfLanes(d, vector));
}

template <typename D>
HWY_INLINE TFromD<D> ReduceSum(D d, Vec<D> vector) {
  return GetLane(SumOfLanes(d, vector));
}

#if HWY_TARGET != HWY_SCALAR
template <typename D, typename... Values>
HWY_INLINE Vec<D> Dup128VecFromValues(D d, Values... values) {
  alignas(16) const TFromD<D> lanes[]{static_cast<TFromD<D>>(values)...};
  return LoadDup128(d, lanes);
}

template <typename D, typename Unsigned, typename Signed>
HWY_INLINE Vec<D> SatWidenMulPairwiseAdd(D d, Unsigned bytes, Signed factors) {
  const auto a = BitCast(d, bytes);
  const auto b = BitCast(d, factors);
  const auto low_byte = Set(d, 0xff);
  return SaturatedAdd(Mul(And(a, low_byte), ShiftRight<8>(ShiftLeft<8>(b))),
                      Mul(And(ShiftRight<8>(a), low_byte), ShiftRight<8>(b)));
}

template <typename D, typename Wide>
HWY_INLINE Vec<D> OrderedDemote2To(D d, Wide first, Wide second) {
  return Combine(d, DemoteTo(Half<D>(), second), DemoteTo(Half<D>(), first));
}
#endif

}  // namespace fovea::HWY_NAMESPACE::hn
HWY_AFTER_NAMESPACE();
#endif
