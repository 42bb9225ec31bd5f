#pragma once

#include <string>
#include <vector>

#include "framework/accuracy/coco.hpp"

namespace fovea::coco {

struct Figure {
  std::string name;
  double value;  // from 0 to 1, or -1 if no true box falls in its range
};

// COCO's twelve figures for boxes, in their usual order.
std::vector<Figure> score_boxes(const GroundTruth& truth, const std::vector<Annotation>& results);

}  // namespace fovea::coco
