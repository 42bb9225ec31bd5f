#pragma once

#include "framework/model/family.hpp"

namespace fovea {

// Sets the preprocessing that all Ultralytics models use, and the labels, size and keypoints that an export's metadata
// gives. Without such metadata the preprocessing is marked as assumed.
void describe_ultralytics(const Graph& graph, Settings& recipe);

}  // namespace fovea
