// The raw heads of YOLO from v2 to v7: [1, anchors * (5 + classes), rows, columns], with the channels first or last, or
// [1, anchors, rows, columns, 5 + classes].
#pragma once

#include <vector>

#include "framework/model/family.hpp"
#include "framework/tensor/table.hpp"

namespace fovea {

// Those of YOLOv3 and v5 on COCO.
inline constexpr const char* coco_anchors = "10,13,16,30,33,23,30,61,62,45,59,119,116,90,156,198,373,326";

// The cells of one anchor at one stride.
struct AnchorGrid {
  int stride;
  Table table;
  float width = 0;
  float height = 0;
};

// With `each` anchors a stride, the smallest stride first, and without their sizes. Empty if the shapes do not fit.
std::vector<AnchorGrid> find_anchor_grids(const Outputs& outputs, int each);

// The same with the recipe's anchors. Throws ConfigError if the shapes or their number do not fit.
std::vector<AnchorGrid> anchor_grids(const Family& family, const Outputs& outputs, const Recipe& recipe);

int count_classes_of(const std::vector<AnchorGrid>& grids);

}  // namespace fovea
