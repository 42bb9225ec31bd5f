// Raw heads: tensors with one cell for each `stride` pixels of the input.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include <span>
#include "framework/model/graph.hpp"
#include "framework/tensor/table.hpp"

namespace fovea {

// The stride of a grid with these sides, or 0 if no usual stride gives them.
int grid_stride(std::int64_t rows, std::int64_t columns, Size input);

// The strides, smallest first, whose grids have `cells` cells in all. Empty if no usual set has.
std::vector<int> strides_for(std::int64_t cells, Size input);

// The outputs that share a stride.
struct Level {
  struct Grid {
    std::string name;
    Table table;
  };

  int stride = 0;
  std::vector<Grid> grids;

  // Removes the only grid that `fits` and has one of `hints` in its name, or else the only one that fits.
  // Throws ConfigError, naming the `role`, if there is no such one.
  using Fits = std::function<bool(int fields)>;
  Grid take_grid(const char* role, std::initializer_list<const char*> hints, const Fits& fits);
  Table take(const char* role, std::initializer_list<const char*> hints, const Fits& fits) {
    return take_grid(role, hints, fits).table;
  }
};

// Smallest stride first. Empty unless every output is a grid, all with channels first or all with channels last.
std::vector<Level> find_levels(const Outputs& outputs);

// The same for outputs that each hold one grid as [1, cells, fields].
std::vector<Level> find_flat_levels(const Outputs& outputs);

// The same for outputs [1, cells, fields] that each hold the grids of all these strides in turn.
std::vector<Level> split_joined(const Outputs& outputs, std::span<const int> strides);

// The number of classes that all levels agree on. Throws ConfigError if they differ or have none.
int common_class_count(const std::vector<int>& counts);

}  // namespace fovea
