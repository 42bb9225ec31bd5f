#include "framework/tensor/table_kernels.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "framework/tensor/table_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "framework/support/highway_ops.hpp"

HWY_BEFORE_NAMESPACE();
namespace fovea::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;

constexpr float lowest = -std::numeric_limits<float>::infinity();

size_t reach(const float* values, size_t count, float threshold) {
  const Floats d;
  const auto bar = hn::Set(d, threshold);
  size_t i = 0;
  while (i + hn::Lanes(d) <= count && hn::AllFalse(d, hn::Ge(hn::LoadU(d, values + i), bar))) i += hn::Lanes(d);
  while (i < count && !(values[i] >= threshold)) ++i;
  return i;
}

float highest(const float* values, size_t count) {
  const Floats d;
  auto best = hn::Set(d, lowest);
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto next = hn::LoadNOr(best, d, values + i, count - i);
    best = hn::IfThenElse(hn::Gt(next, best), next, best);
  }
  return hn::ReduceMax(d, best);
}

// Neighbours mostly share their class, so one comparison with the last cell's winner settles most cells.
void best_of_many_fields(const FloatCells& cells, std::uint8_t* fields) {
  const Floats d;
  const size_t lanes = hn::Lanes(d);
  size_t winner = 0;
  for (size_t cell = 0; cell < cells.count; ++cell) {
    const float* values = cells.values + (cell * cells.cell_stride);
    const auto bar = hn::Set(d, values[winner]);
    size_t rivals = 0;
    for (size_t i = 0; i < cells.fields; i += lanes) {
      // The last load overlaps the one before it, and what it sees again is left out.
      const size_t start = std::min(i, cells.fields - lanes);
      rivals += hn::CountTrue(d, hn::AndNot(hn::FirstN(d, i - start), hn::Ge(hn::LoadU(d, values + start), bar)));
    }
    if (rivals != 1) winner = reach(values, cells.fields, highest(values, cells.fields)) % cells.fields;
    fields[cell] = std::isfinite(values[winner]) ? winner : 255;
  }
}

void best_of(const FloatCells& cells, std::uint8_t* fields) {
  const Floats d;
  const hn::RebindToSigned<Floats> ints;
  const hn::Rebind<std::uint8_t, Floats> bytes;
  if (cells.field_stride == 1 && cells.fields >= hn::Lanes(d)) return best_of_many_fields(cells, fields);
  const auto offsets = hn::Mul(hn::Iota(ints, 0), hn::Set(ints, static_cast<int>(cells.cell_stride)));
  for (size_t cell = 0; cell < cells.count; cell += hn::Lanes(d)) {
    const size_t left = cells.count - cell;
    const auto inside = hn::IfThenElseZero(hn::FirstN(ints, left), offsets);
    const float* values = cells.values + (cell * cells.cell_stride);
    auto best = hn::Set(d, lowest);
    auto winner = hn::Zero(d);
    for (size_t field = 0; field < cells.fields; ++field, values += cells.field_stride) {
      const auto next = cells.cell_stride == 1 ? hn::LoadN(d, values, left) : hn::GatherIndex(d, values, inside);
      winner = hn::IfThenElse(hn::Gt(next, best), hn::Set(d, static_cast<float>(field)), winner);
      best = hn::IfThenElse(hn::Gt(next, best), next, best);
    }
    winner = hn::IfThenElse(hn::IsFinite(best), winner, hn::Set(d, 255));
    hn::StoreN(hn::DemoteTo(bytes, hn::ConvertTo(ints, winner)), bytes, fields + cell, left);
  }
}

void mark(const float* values, size_t count, float bar, std::uint8_t* marks) {
  const Floats d;
  const hn::RebindToSigned<Floats> ints;
  const hn::Rebind<std::uint8_t, Floats> bytes;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto next = hn::LoadN(d, values + i, count - i);
    const auto marked = hn::IfThenElse(hn::IsNaN(next), hn::Set(d, 255),
                                       hn::IfThenElseZero(hn::Gt(next, hn::Set(d, bar)), hn::Set(d, 1)));
    hn::StoreN(hn::DemoteTo(bytes, hn::ConvertTo(ints, marked)), bytes, marks + i, count - i);
  }
}

void weigh(const FloatCells& cells, const float* weights, float* sums) {
  const Floats d;
  const bool by_cell = cells.cell_stride != 1;
  for (size_t cell = 0; cell < cells.count; cell += by_cell ? 1 : hn::Lanes(d)) {
    const float* values = cells.values + (cell * cells.cell_stride);
    auto sum = hn::Zero(d);
    if (by_cell) {
      for (size_t i = 0; i < cells.fields; i += hn::Lanes(d)) {
        sum = hn::MulAdd(hn::LoadN(d, values + i, cells.fields - i), hn::LoadN(d, weights + i, cells.fields - i), sum);
      }
      sums[cell] = hn::ReduceSum(d, sum);
    } else {
      for (size_t i = 0; i < cells.fields; ++i, values += cells.field_stride) {
        sum = hn::MulAdd(hn::LoadN(d, values, cells.count - cell), hn::Set(d, weights[i]), sum);
      }
      hn::StoreN(sum, d, sums + cell, cells.count - cell);
    }
  }
}

}  // namespace
}  // namespace fovea::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea {

HWY_EXPORT(reach);
HWY_EXPORT(highest);
HWY_EXPORT(best_of);
HWY_EXPORT(mark);
HWY_EXPORT(weigh);

FirstReaching first_reaching_kernel() {
  return HWY_DYNAMIC_POINTER(reach);
}

float highest_value(const float* values, size_t count) {
  return HWY_DYNAMIC_DISPATCH(highest)(values, count);
}

void best_fields(const FloatCells& cells, std::uint8_t* fields) {
  HWY_DYNAMIC_DISPATCH(best_of)(cells, fields);
}

void mark_above(const float* values, size_t count, float bar, std::uint8_t* marks) {
  HWY_DYNAMIC_DISPATCH(mark)(values, count, bar, marks);
}

void weighted_sums(const FloatCells& cells, const float* weights, float* sums) {
  HWY_DYNAMIC_DISPATCH(weigh)(cells, weights, sums);
}

}  // namespace fovea
#endif
