// Raw heads: tensors with one cell for each `stride` pixels of the input.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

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
    std::string name;  // in lower case
    Table table;
  };

  int stride = 0;
  std::vector<Grid> grids;

  // Removes the only grid that `fits` and has one of `hints` in its name, or else the only one that fits.
  // Throws ConfigError, naming the `role`, if there is no such one.
  Table take(const char* role, std::initializer_list<const char*> hints, const std::function<bool(int fields)>& fits);
};

// Smallest stride first. Empty unless every output is a grid, all with channels first or all with channels last.
std::vector<Level> find_levels(const Outputs& outputs);

// The number of classes that all levels agree on. Throws ConfigError if they differ or have none.
int common_class_count(const std::vector<int>& counts);

}  // namespace fovea
