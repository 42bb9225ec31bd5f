// Pango and its fonts take long to load, so they are a module that only a program that draws opens.
#pragma once

#include <string>

#include "framework/draw/canvas.hpp"

namespace fovea {

// One line of plain UTF-8, in letters of this many pixels, cut short if it is very long. Only the ink is kept: it
// starts `top` pixels below the top of a line that is 1.3 times that high.
extern "C" void fovea_letter(const std::string& text, int pixels, Stencil& stencil, int& top);

}  // namespace fovea
