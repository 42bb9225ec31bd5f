// Masks as COCO's tools draw and compare them, to the pixel.
#pragma once

#include <vector>

#include "framework/result/rle.hpp"

namespace fovea::accuracy {

// The union of polygons, each given as x, y, x, y and so on. Throws ConfigError for a corner far outside the picture.
Rle draw_polygons(const std::vector<std::vector<double>>& polygons, Size size);

// The number of pixels that lie in both.
std::int64_t common_area(const Rle& a, const Rle& b);

}  // namespace fovea::accuracy
