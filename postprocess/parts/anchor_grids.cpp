#include "postprocess/parts/anchor_grids.hpp"

#include <algorithm>

#include "framework/support/error.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"

namespace fovea {

std::vector<AnchorGrid> find_anchor_grids(const Outputs& outputs, int each) {
  std::vector<AnchorGrid> grids;
  size_t read = 0;
  for (const auto& level : find_levels(outputs)) {
    const Table& table = level.grids[0].table;
    const int fields = table.fields() / each;
    if (fields * each != table.fields()) return {};
    for (int anchor = 0; anchor < each; ++anchor) grids.push_back({level.stride, table.slice(anchor * fields, fields)});
    ++read;
  }
  for (const auto& tensor : outputs.tensors) {
    const int stride = tensor.rank() == 5 ? grid_stride(tensor.shape[2], tensor.shape[3], outputs.input) : 0;
    if (stride == 0) continue;
    for (int anchor = 0; anchor < tensor.shape[1]; ++anchor)
      grids.push_back({stride, Table(tensor.part(1, anchor), 3)});
    ++read;
  }
  std::ranges::stable_sort(grids, {}, &AnchorGrid::stride);
  const auto too_short = [](const AnchorGrid& grid) { return grid.table.fields() < 6; };
  if (read != outputs.tensors.size() || std::ranges::any_of(grids, too_short)) grids.clear();
  return grids;
}

std::vector<AnchorGrid> anchor_grids(const Family& family, const Outputs& outputs, const Recipe& recipe) {
  const size_t heads = std::max<size_t>(1, outputs.tensors.size());
  if (recipe.anchors.size() % (2 * heads) != 0) {
    throw ConfigError(
        "`anchors` has {} numbers, which is not a width and a height for as many anchors on each of {} heads; "
        "three on each take {}",
        recipe.anchors.size(), heads, 6 * heads);
  }
  const size_t each = recipe.anchors.size() / 2 / heads;
  auto grids = find_anchor_grids(outputs, recipe.anchors.empty() ? 3 : std::max(1, static_cast<int>(each)));
  if (grids.empty()) refuse_outputs(family, outputs, "raw heads with 5 + classes fields for each of the `anchors`");
  if (recipe.anchors.size() != 2 * grids.size()) {
    throw ConfigError("its heads need {} numbers in `anchors`, not {}", 2 * grids.size(), recipe.anchors.size());
  }
  for (size_t i = 0; i < grids.size(); ++i) {
    grids[i].width = recipe.anchors[2 * i];
    grids[i].height = recipe.anchors[(2 * i) + 1];
  }
  return grids;
}

int count_classes_of(const std::vector<AnchorGrid>& grids) {
  std::vector<int> counts;
  counts.reserve(grids.size());
  for (const auto& grid : grids) counts.push_back(grid.table.fields() - 5);
  return common_class_count(counts);
}

}  // namespace fovea
