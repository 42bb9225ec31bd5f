#pragma once

#include "framework/draw/canvas.hpp"
#include "framework/result/result.hpp"

namespace fovea {

// Makes the objects with one of these names unrecognisable: all, or a label or a model, in lower case. Weak and
// predicted boxes count too. The findings are in the upright frame.
void blur_objects(Canvas& canvas, const Findings& found, const std::vector<std::string>& names);

}  // namespace fovea
