#pragma once

#include <array>

#include "framework/image/image.hpp"
#include "framework/result/result.hpp"

namespace fovea {

inline constexpr int colour_bands = 4;
using Colours = std::array<float, (3 * colour_bands) + 1>;

// The mean colours of a box's middle, in bands from top to bottom, as a vector of unit length that stands in for an
// embedding. `box` is in the upright frame, and `to_stored` maps that to the image.
Colours colours_of(const Image& image, const Affine& to_stored, const Box& box);

// The main colour of the box's middle, as one of ten names. `box` is in the
// image.
Class name_colour(const Image& image, const Box& box);

}  // namespace fovea
