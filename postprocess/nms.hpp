#pragma once

#include <vector>

#include "framework/result/result.hpp"

namespace fovea {

// The intersection of two boxes over their union.
float overlap(const Box& a, const Box& b);

// The best `limit` objects, best first, without those that overlap a better one of their class by more than `iou`.
std::vector<Object> suppress(std::vector<Object> objects, float iou, size_t limit);

}  // namespace fovea
