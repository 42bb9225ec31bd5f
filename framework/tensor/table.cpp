#include "framework/tensor/table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "framework/support/error.hpp"
#include "framework/tensor/table_kernels.hpp"

namespace fovea {
namespace {

const float* floats(const std::byte* address) {
  return reinterpret_cast<const float*>(address);
}

std::ptrdiff_t in_floats(std::int64_t bytes) {
  return static_cast<std::ptrdiff_t>(bytes / 4);
}

[[noreturn]] void refuse(const Tensor& tensor) {
  throw ConfigError("the output {} does not have a shape that the decoder reads", shapes_text({tensor}));
}

// As [count, 1].
Tensor as_column(Tensor tensor) {
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    if (tensor.shape[axis] == 1) tensor = tensor.part(axis, 0);
  }
  return tensor.with_rank(2).transposed({1, 0});
}

// Calls `action` with a null pointer to the C++ type, if it is one of the integers that NPUs give.
template <typename Action>
bool with_integer(ElementType type, const Action& action) {
  const auto call = [&]<typename T>(ElementType own, const T* none) { return type == own && (action(none), true); };
  return call(ElementType::i32, static_cast<std::int32_t*>(nullptr)) ||
         call(ElementType::i8, static_cast<std::int8_t*>(nullptr)) ||
         call(ElementType::u8, static_cast<std::uint8_t*>(nullptr)) ||
         call(ElementType::i16, static_cast<std::int16_t*>(nullptr));
}

// The compiler turns the blocks into vectors.
template <typename T>
bool any_reaches(const T* values, const std::int32_t* bars, int count) {
  constexpr int block = 16;
  int reached = 0;
  for (; count >= block; count -= block, values += block, bars += block) {
    for (int i = 0; i < block; ++i) reached |= static_cast<int>(values[i] >= bars[i]);
  }
  for (int i = 0; i < count; ++i) reached |= static_cast<int>(values[i] >= bars[i]);
  return reached != 0;
}

}  // namespace

Table::Table(const Tensor& tensor, int field_axis)
    : data_(tensor.data),
      type_(tensor.type),
      quantisation_(tensor.quantisation.scale.empty() ? nullptr : std::make_shared<Quantisation>(tensor.quantisation)),
      plain_(type_ == ElementType::f32 && !quantisation_),
      scaled_by_field_(tensor.quantisation.axis == field_axis) {
  const int rank = tensor.rank();
  if (rank < 2 || rank > 4 || field_axis >= rank || (rank > 2 && std::abs(tensor.shape[0]) != 1)) refuse(tensor);
  const int column_axis = field_axis == rank - 1 ? field_axis - 1 : rank - 1;
  scaled_cells_ = columns_ = static_cast<int>(tensor.shape[column_axis]);
  fields_ = static_cast<int>(tensor.shape[field_axis]);
  if (fields_ < 1) refuse(tensor);
  if (rank == 4) {
    rows_ = static_cast<int>(tensor.shape[column_axis - 1]);
    if (rows_ == 0 || columns_ == 0) refuse(tensor);
    scaled_by_row_ = tensor.quantisation.axis == column_axis - 1;
  }
  if (tensor.strides.empty()) return;
  field_stride_ = tensor.strides[field_axis];
  column_stride_ = tensor.strides[column_axis];
  row_stride_ = rank == 4 ? tensor.strides[column_axis - 1] : columns_ * column_stride_;
}

Table Table::column(const Tensor& tensor) {
  if (!tensor.is_vector()) refuse(tensor);
  return {as_column(tensor), 1};
}

Table Table::row(const Tensor& tensor) {
  if (!tensor.is_vector()) refuse(tensor);
  return {as_column(tensor), 0};
}

Table Table::slice(int first, int count) const {
  if (first < 0 || count < 1 || first + count > fields_) {
    throw ConfigError("an output has {} values a cell, which is too few for the decoder; check `family`", fields_);
  }
  Table part = *this;
  part.data_ += first * field_stride_;
  part.first_field_ += first;
  part.fields_ = count;
  return part;
}

Table Table::grid(int first, int rows, int columns) const {
  if (rows_ != 1 || first + (std::int64_t{rows} * columns) > columns_) {
    throw ConfigError("an output has {} cells, which is too few for the decoder; check `family`", cells());
  }
  Table part = *this;
  part.data_ += first * column_stride_;
  part.first_cell_ += first;
  part.rows_ = rows;
  part.columns_ = columns;
  part.row_stride_ = columns * column_stride_;
  return part;
}

float Table::convert(const std::byte* address, int cell, int field) const {
  const float stored = load_element(address, type_);
  if (!quantisation_) return stored;
  if (scaled_by_field_) return quantisation_->real(stored, first_field_ + field);
  return quantisation_->real(stored, scaled_by_row_ ? cell / columns_ : (first_cell_ + cell) % scaled_cells_);
}

bool Table::scaled_by_field_alone() const {
  return quantisation_ && (scaled_by_field_ || (quantisation_->scale.size() == 1 && quantisation_->zero.size() <= 1));
}

std::vector<float> Table::values(int cell) const {
  std::vector<float> values(fields_);
  const auto read = [&]<typename T>(const T* /*type*/) {
    const std::byte* address = cell_address(cell);
    for (int field = 0; field < fields_; ++field, address += field_stride_)
      values[field] =
          quantisation_->real(static_cast<float>(*reinterpret_cast<const T*>(address)), first_field_ + field);
  };
  if (scaled_by_field_alone() && with_integer(type_, read)) return values;
  for (int field = 0; field < fields_; ++field) values[field] = at(cell, field);
  return values;
}

// Compares the stored integers with a bar for each field, which lies a little low.
std::optional<std::vector<int>> Table::cells_near(float threshold) const {
  if (!scaled_by_field_alone() || std::isnan(threshold) || !(std::ranges::min(quantisation_->scale) > 0))
    return std::nullopt;
  std::vector<std::int32_t> bars(fields_);
  for (int field = 0; field < fields_; ++field) {
    const double stored = std::clamp(quantisation_->stored(threshold, first_field_ + field), -3e9F, 3e9F);
    bars[field] =
        static_cast<std::int32_t>(std::clamp<double>(stored - 1 - (std::abs(stored) * 1e-6), INT32_MIN, INT32_MAX));
  }
  std::vector<std::uint8_t> marks(cells());
  const auto scan = [&]<typename T>(const T* /*type*/) {
    if (field_stride_ == sizeof(T)) {
      for (int cell = 0; cell < cells(); ++cell)
        marks[cell] = any_reaches(reinterpret_cast<const T*>(cell_address(cell)), bars.data(), fields_);
      return;
    }
    std::vector<std::int32_t> bar;
    for (int field = 0; field < fields_; ++field) {
      bar.assign(columns_, bars[field]);
      for (int row = 0; row < rows_; ++row) {
        const auto* line = reinterpret_cast<const T*>(data_ + (field * field_stride_) + (row * row_stride_));
        if (!any_reaches(line, bar.data(), columns_)) continue;
        for (int x = 0; x < columns_; ++x) marks[(row * columns_) + x] |= line[x] >= bars[field];
      }
    }
  };
  const bool has_lines = field_stride_ == type_size(type_) || column_stride_ == type_size(type_);
  if (!has_lines || !with_integer(type_, scan)) return std::nullopt;
  std::vector<int> found;
  for (int cell = 0; cell < cells(); ++cell) {
    if (marks[cell] != 0) found.push_back(cell);
  }
  return found;
}

std::pair<int, float> Table::best(int cell) const {
  if (fields_together() && fields_ > 8) {
    const float* values = floats(cell_address(cell));
    const float highest = highest_value(values, fields_);
    return {static_cast<int>(std::find(values, values + fields_, highest) - values) % fields_, highest};
  }
  std::pair<int, float> best{0, -std::numeric_limits<float>::infinity()};
  const auto scaled = plain_ || fields_ <= 8 ? std::vector<float>() : values(cell);
  for (int field = 0; field < fields_; ++field) {
    if (const float value = scaled.empty() ? at(cell, field) : scaled[field]; value > best.second)
      best = {field, value};
  }
  return best;
}

void Table::best_fields(int row, std::uint8_t* fields) const {
  if (fields_together() || cells_together()) {
    fovea::best_fields({floats(data_ + (row * row_stride_)), static_cast<size_t>(columns_),
                        static_cast<size_t>(fields_), in_floats(column_stride_), in_floats(field_stride_)},
                       fields);
    return;
  }
  for (int column = 0; column < columns_; ++column) {
    const auto [field, value] = best((row * columns_) + column);
    fields[column] = std::isfinite(value) ? field : 255;
  }
}

void Table::mark_above(int row, float bar, std::uint8_t* marks) const {
  std::vector<float> converted(cells_together() ? 0 : columns_);
  for (int column = 0; column < std::ssize(converted); ++column) converted[column] = at((row * columns_) + column, 0);
  fovea::mark_above(cells_together() ? floats(data_ + (row * row_stride_)) : converted.data(), columns_, bar, marks);
}

void Table::weighted_sums(int first, int count, const float* weights, float* sums) const {
  if (fields_together() || cells_together()) {
    fovea::weighted_sums({floats(cell_address(first)), static_cast<size_t>(count), static_cast<size_t>(fields_),
                          in_floats(column_stride_), in_floats(field_stride_)},
                         weights, sums);
    return;
  }
  std::fill_n(sums, count, 0);
  for (int i = 0; i < count; ++i) {
    for (int field = 0; field < fields_; ++field) sums[i] += weights[field] * at(first + i, field);
  }
}

std::vector<int> Table::cells_reaching(float threshold) const {
  const auto scan = first_reaching_kernel();
  std::vector<int> found;
  if (fields_together()) {
    const size_t fields = fields_;
    for (int cell = 0; cell < cells(); ++cell) {
      if (scan(floats(cell_address(cell)), fields, threshold) < fields) found.push_back(cell);
    }
  } else if (cells_together()) {
    const bool unbroken = row_stride_ == columns_ * column_stride_;
    const size_t length = unbroken ? cells() : columns_;
    for (int field = 0; field < fields_; ++field) {
      for (int row = 0; row < (unbroken ? 1 : rows_); ++row) {
        const float* line = floats(data_ + (field * field_stride_) + (row * row_stride_));
        for (size_t x = 0; (x += scan(line + x, length - x, threshold)) < length; ++x) {
          found.push_back(static_cast<int>((row * length) + x));
        }
      }
    }
    if (fields_ > 1) std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
  } else if (const auto near = cells_near(threshold)) {
    std::ranges::copy_if(*near, std::back_inserter(found), [&](int cell) { return best(cell).second >= threshold; });
  } else {
    for (int cell = 0; cell < cells(); ++cell) {
      if ((fields_ == 1 ? at(cell, 0) : best(cell).second) >= threshold) found.push_back(cell);
    }
  }
  return found;
}

}  // namespace fovea
