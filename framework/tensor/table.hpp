#pragma once

#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include <optional>
#include "framework/tensor/tensor.hpp"

namespace fovea {

// Reads a tensor as cells that each have the same fields, whatever its type, padding, order and scale.
// Cells are numbered row by row. The tensor's memory must outlive the table. What would lie outside the tensor is
// refused with a ConfigError when a table is made; `at` does not check.
class Table {
 public:
  // `tensor` is [1, fields, rows, columns], [1, cells, fields] or [cells, fields], with `field_axis` saying where the
  // fields are.
  Table(const Tensor& tensor, int field_axis);

  // The numbers of a tensor with at most one axis longer than 1: as cells of one field, or as fields of one cell.
  static Table column(const Tensor& tensor);
  static Table row(const Tensor& tensor);

  [[nodiscard]] int cells() const { return rows_ * columns_; }
  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] int fields() const { return fields_; }

  // The same cells with only `count` fields, from `first` on.
  [[nodiscard]] Table slice(int first, int count) const;
  // The same cells without the first `count` fields.
  [[nodiscard]] Table after(int count) const { return slice(count, fields_ - count); }
  // For a table of one row: its cells from `first` on, as a grid.
  [[nodiscard]] Table grid(int first, int rows, int columns) const;

  [[nodiscard]] float at(int cell, int field) const {
    const std::byte* address = cell_address(cell) + (field * field_stride_);
    if (!plain_) return convert(address, cell, field);
    float value = 0;
    std::memcpy(&value, address, sizeof value);
    return value;
  }

  [[nodiscard]] std::vector<float> values(int cell) const;

  // The first field with the highest value, and that value. NaN never wins; the value is -infinity if all are NaN.
  [[nodiscard]] std::pair<int, float> best(int cell) const;

  // That field for each cell of a row, or 255 where its value is not finite. There must be at most 255 fields.
  void best_fields(int row, std::uint8_t* fields) const;

  // For each cell of a row: 1 if its first field is above `bar`, 0 if not, and 255 if it is NaN.
  void mark_above(int row, float bar, std::uint8_t* marks) const;

  // For `count` cells of a row from `first` on: the sum of each one's fields, times their `weights`.
  void weighted_sums(int first, int count, const float* weights, float* sums) const;

  // The cells in which some field reaches `threshold`, in order.
  [[nodiscard]] std::vector<int> cells_reaching(float threshold) const;

 private:
  [[nodiscard]] const std::byte* cell_address(int cell) const {
    if (row_stride_ == columns_ * column_stride_) return data_ + (cell * column_stride_);
    return data_ + (cell / columns_ * row_stride_) + (cell % columns_ * column_stride_);
  }
  [[nodiscard]] float convert(const std::byte* address, int cell, int field) const;
  [[nodiscard]] bool scaled_by_field_alone() const;
  [[nodiscard]] std::optional<std::vector<int>> cells_near(float threshold) const;
  [[nodiscard]] bool fields_together() const { return plain_ && field_stride_ == sizeof(float) && fields_ > 1; }
  [[nodiscard]] bool cells_together() const { return plain_ && column_stride_ == sizeof(float); }

  const std::byte* data_;
  ElementType type_;
  std::shared_ptr<const Quantisation> quantisation_;  // null if there is no scale
  bool plain_;                                        // float32 without a scale
  bool scaled_by_field_;
  bool scaled_by_row_ = false;
  int scaled_cells_ = 1;  // along the axis of columns in the tensor
  int first_cell_ = 0;
  int first_field_ = 0;
  int rows_ = 1;
  int columns_ = 0;
  int fields_ = 0;
  std::int64_t row_stride_ = 0;
  std::int64_t column_stride_ = 0;
  std::int64_t field_stride_ = 0;
};

}  // namespace fovea
