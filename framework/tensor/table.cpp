#include "framework/tensor/table.hpp"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "framework/tensor/table.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fovea::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

// The index of the first of `count` values that reaches `threshold`, or `count`.
size_t first_reaching(const float* values, size_t count, float threshold) {
  const hn::ScalableTag<float> d;
  const auto bar = hn::Set(d, threshold);
  size_t i = 0;
  while (i + hn::Lanes(d) <= count && hn::AllFalse(d, hn::Ge(hn::LoadU(d, values + i), bar))) i += hn::Lanes(d);
  while (i < count && !(values[i] >= threshold)) ++i;
  return i;
}

}  // namespace
}  // namespace fovea::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea {

HWY_EXPORT(first_reaching);

Table::Table(const Tensor& tensor, int field_axis)
    : tensor_(&tensor),
      data_(tensor.data),
      plain_(tensor.type == ElementType::f32 && tensor.quantisation.scale.empty()),
      field_axis_(field_axis),
      column_axis_(field_axis == tensor.rank() - 1 ? field_axis - 1 : tensor.rank() - 1),
      columns_(static_cast<int>(tensor.shape[column_axis_])),
      fields_(static_cast<int>(tensor.shape[field_axis])) {
  const bool has_rows = tensor.rank() == 4;
  if (has_rows) rows_ = static_cast<int>(tensor.shape[column_axis_ - 1]);
  if (tensor.strides.empty()) return;
  field_stride_ = tensor.strides[field_axis];
  column_stride_ = tensor.strides[column_axis_];
  row_stride_ = has_rows ? tensor.strides[column_axis_ - 1] : columns_ * column_stride_;
}

Table Table::slice(int first, int count) const {
  Table part = *this;
  part.data_ += first * field_stride_;
  part.first_field_ += first;
  part.fields_ = count;
  return part;
}

float Table::convert(const std::byte* address, int cell, int field) const {
  const float stored = load_element(address, tensor_->type);
  const auto& [scale, zero, axis] = tensor_->quantisation;
  if (scale.empty()) return stored;
  size_t index = cell / columns_;
  if (axis == column_axis_) index = cell % columns_;
  if (axis == field_axis_) index = first_field_ + field;
  const auto offset = zero.empty() ? 0 : zero[std::min(index, zero.size() - 1)];
  return (stored - static_cast<float>(offset)) * scale[std::min(index, scale.size() - 1)];
}

std::pair<int, float> Table::best(int cell) const {
  std::pair<int, float> best{0, -std::numeric_limits<float>::infinity()};
  for (int field = 0; field < fields_; ++field) {
    if (const float value = at(cell, field); value > best.second) best = {field, value};
  }
  return best;
}

std::vector<int> Table::cells_reaching(float threshold) const {
  const auto scan = HWY_DYNAMIC_POINTER(first_reaching);
  const auto floats = [](const std::byte* address) { return reinterpret_cast<const float*>(address); };
  std::vector<int> found;
  if (plain_ && column_stride_ == sizeof(float) && field_stride_ != sizeof(float)) {  // each field is a plane
    std::vector<bool> reached(cells());
    const size_t columns = columns_;
    for (int field = 0; field < fields_; ++field) {
      for (int row = 0; row < rows_; ++row) {
        const float* line = floats(data_ + (field * field_stride_) + (row * row_stride_));
        for (size_t x = 0; (x += scan(line + x, columns - x, threshold)) < columns; ++x) {
          reached[(row * columns) + x] = true;
        }
      }
    }
    for (int cell = 0; cell < cells(); ++cell) {
      if (reached[cell]) found.push_back(cell);
    }
  } else if (plain_ && field_stride_ == sizeof(float)) {  // the fields of a cell lie together
    const size_t fields = fields_;
    for (int cell = 0; cell < cells(); ++cell) {
      if (scan(floats(cell_address(cell)), fields, threshold) < fields) found.push_back(cell);
    }
  } else {
    for (int cell = 0; cell < cells(); ++cell) {
      if (best(cell).second >= threshold) found.push_back(cell);
    }
  }
  return found;
}

}  // namespace fovea
#endif
