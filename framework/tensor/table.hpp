#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "framework/tensor/tensor.hpp"

namespace fovea {

// Reads a tensor as cells that each have the same fields, whatever its type, padding, order and scale.
// Cells are numbered row by row. The tensor must outlive the table.
class Table {
 public:
  // `tensor` is [1, fields, rows, columns] or [1, cells, fields] with `field_axis` saying where the fields are.
  Table(const Tensor& tensor, int field_axis);

  [[nodiscard]] int cells() const { return rows_ * columns_; }
  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] int fields() const { return fields_; }

  // The same cells with only `count` fields, from `first` on.
  [[nodiscard]] Table slice(int first, int count) const;

  [[nodiscard]] float at(int cell, int field) const {
    const std::byte* address = cell_address(cell) + (field * field_stride_);
    if (!plain_) return convert(address, cell, field);
    float value = 0;
    std::memcpy(&value, address, sizeof value);
    return value;
  }

  // The field with the highest value, and that value. NaN never wins; the value is -infinity if all are NaN.
  [[nodiscard]] std::pair<int, float> best(int cell) const;

  // The cells in which some field reaches `threshold`, in order.
  [[nodiscard]] std::vector<int> cells_reaching(float threshold) const;

 private:
  [[nodiscard]] const std::byte* cell_address(int cell) const {
    if (row_stride_ == columns_ * column_stride_) return data_ + (cell * column_stride_);
    return data_ + (cell / columns_ * row_stride_) + (cell % columns_ * column_stride_);
  }
  [[nodiscard]] float convert(const std::byte* address, int cell, int field) const;

  const Tensor* tensor_;
  const std::byte* data_;
  bool plain_;  // float32 without a scale
  int field_axis_;
  int column_axis_;
  int first_field_ = 0;
  int rows_ = 1;
  int columns_;
  int fields_;
  std::int64_t row_stride_ = 0;
  std::int64_t column_stride_ = 0;
  std::int64_t field_stride_ = 0;
};

}  // namespace fovea
