#include "postprocess/parts/grids.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "framework/support/error.hpp"

namespace fovea {

namespace {

// A last cell may cover less than a stride.
Size grid_size(Size input, int stride) {
  return {(input.width + stride - 1) / stride, (input.height + stride - 1) / stride};
}

std::int64_t cell_count(Size input, int stride) {
  const auto [columns, rows] = grid_size(input, stride);
  return std::int64_t{columns} * rows;
}

Level::Grid part_of(const Tensor& joined, std::int64_t first, Size input, int stride) {
  const auto [columns, rows] = grid_size(input, stride);
  return {joined.name, Table(joined, 2).grid(static_cast<int>(first), rows, columns)};
}

std::vector<Level> to_levels(std::map<int, std::vector<Level::Grid>> by_stride) {
  std::vector<Level> levels;
  levels.reserve(by_stride.size());
  for (auto& [stride, grids] : by_stride) levels.push_back({stride, std::move(grids)});
  return levels;
}

}  // namespace

int grid_stride(std::int64_t rows, std::int64_t columns, Size input) {
  for (int stride = 4; stride <= 128; stride *= 2) {
    if (const Size grid = grid_size(input, stride); rows == grid.height && columns == grid.width) return stride;
  }
  return 0;
}

std::vector<int> strides_for(std::int64_t cells, Size input) {
  static const std::vector<std::vector<int>> usual{{8, 16, 32}, {8, 16, 32, 64}, {4, 8, 16, 32}, {16, 32}};
  for (const auto& strides : usual) {
    std::int64_t total = 0;
    for (const int stride : strides) total += cell_count(input, stride);
    if (total == cells) return strides;
  }
  return {};
}

Level::Grid Level::take_grid(const char* role, std::initializer_list<const char*> hints, const Fits& fits) {
  for (const bool by_name : {true, false}) {
    const auto matches = [&](const Grid& grid) {
      return fits(grid.table.fields()) && (!by_name || Tensor{grid.name}.is_named(hints));
    };
    if (std::ranges::count_if(grids, matches) != 1) continue;
    const auto found = std::ranges::find_if(grids, matches);
    Grid grid = std::move(*found);
    grids.erase(found);
    return grid;
  }
  throw ConfigError("cannot tell which output holds the {}; export it with '{}' in its name", role, *hints.begin());
}

std::vector<Level> find_levels(const Outputs& outputs) {
  for (const int field_axis : {1, 3}) {
    const auto stride_of = [&](const Tensor& tensor) {
      const int rows = field_axis == 1 ? 2 : 1;
      return tensor.rank() == 4 ? grid_stride(tensor.shape[rows], tensor.shape[rows + 1], outputs.input) : 0;
    };
    if (!std::ranges::all_of(outputs.tensors, stride_of)) continue;
    std::map<int, std::vector<Level::Grid>> by_stride;
    for (const auto& tensor : outputs.tensors) {
      by_stride[stride_of(tensor)].push_back({tensor.name, Table(tensor, field_axis)});
    }
    return to_levels(std::move(by_stride));
  }
  return {};
}

std::vector<Level> find_flat_levels(const Outputs& outputs) {
  std::map<int, std::vector<Level::Grid>> by_stride;
  for (const auto& tensor : outputs.tensors) {
    int stride = 4;
    while (stride <= 128 && (tensor.rank() != 3 || tensor.shape[1] != cell_count(outputs.input, stride))) stride *= 2;
    if (stride > 128) return {};
    by_stride[stride].push_back(part_of(tensor, 0, outputs.input, stride));
  }
  return to_levels(std::move(by_stride));
}

std::vector<Level> split_joined(const Outputs& outputs, std::span<const int> strides) {
  std::int64_t total = 0;
  for (const int stride : strides) total += cell_count(outputs.input, stride);
  std::map<int, std::vector<Level::Grid>> by_stride;
  for (const auto& tensor : outputs.tensors) {
    if (tensor.rank() != 3 || tensor.shape[1] != total) return {};
    std::int64_t first = 0;
    for (const int stride : strides) {
      by_stride[stride].push_back(part_of(tensor, first, outputs.input, stride));
      first += cell_count(outputs.input, stride);
    }
  }
  return to_levels(std::move(by_stride));
}

int common_class_count(const std::vector<int>& counts) {
  if (counts.empty() || counts[0] < 1 || std::ranges::count(counts, counts[0]) != std::ssize(counts)) {
    throw ConfigError("its outputs would have {} classes; check `family`", fmt::join(counts, ", "));
  }
  return counts[0];
}

}  // namespace fovea
