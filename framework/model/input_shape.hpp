// Each input shape costs a compilation and memory, so the choice is always from a handful.
#pragma once

#include "framework/image/geometry.hpp"

namespace fovea {

// Sides are multiples of the largest usual stride.
inline constexpr int size_step = 32;

// The model's own size with most of the letterbox cut off. The picture keeps the scale that it has in `own`.
// `step` is the model's largest stride.
Size trimmed_shape(double aspect, Size own, int step);

// An input with about these proportions, as large as `longest` and `shortest` allow.
Size proportional_shape(double aspect, int longest, int shortest);

}  // namespace fovea
