#include "postprocess/grids.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {

int grid_stride(std::int64_t rows, std::int64_t columns, Size input) {
  for (int stride = 4; stride <= 128; stride *= 2) {
    if (rows * stride == input.height && columns * stride == input.width) return stride;
  }
  return 0;
}

std::vector<int> strides_for(std::int64_t cells, Size input) {
  static const std::vector<std::vector<int>> usual{{8, 16, 32}, {8, 16, 32, 64}, {4, 8, 16, 32}, {16, 32}};
  for (const auto& strides : usual) {
    std::int64_t total = 0;
    for (const int stride : strides) total += std::int64_t{input.width / stride} * (input.height / stride);
    if (total == cells) return strides;
  }
  return {};
}

Table Level::take(const char* role, std::initializer_list<const char*> hints, const std::function<bool(int)>& fits) {
  for (const bool by_name : {true, false}) {
    const auto matches = [&](const Grid& grid) {
      const auto in_name = [&](const char* hint) { return grid.name.find(hint) != std::string::npos; };
      return fits(grid.table.fields()) && (!by_name || std::ranges::any_of(hints, in_name));
    };
    if (std::ranges::count_if(grids, matches) != 1) continue;
    const auto found = std::ranges::find_if(grids, matches);
    const Table table = found->table;
    grids.erase(found);
    return table;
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
      by_stride[stride_of(tensor)].push_back({lower_case(tensor.name), Table(tensor, field_axis)});
    }
    std::vector<Level> levels;
    levels.reserve(by_stride.size());
    for (auto& [stride, grids] : by_stride) levels.push_back({stride, std::move(grids)});
    return levels;
  }
  return {};
}

int common_class_count(const std::vector<int>& counts) {
  if (counts.empty() || counts[0] < 1 || std::ranges::count(counts, counts[0]) != std::ssize(counts)) {
    throw ConfigError("its outputs would have {} classes; check `family`", fmt::join(counts, ", "));
  }
  return counts[0];
}

}  // namespace fovea
