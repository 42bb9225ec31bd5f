// The arithmetic from a picture's components to a model's channels.
#pragma once

#include "framework/image/sample.hpp"
#include "framework/image/sample_kernels.hpp"

namespace fovea {

ColourMap map_to_rgb(const Colour& from, const PixelFormat& format);
// Only the first channel counts.
ColourMap map_to_grey(const Colour& from, const PixelFormat& format);
// To full-range BT.601, with the chroma in the layout's order. `pad` is a grey.
ColourMap map_to_yuv(const Colour& from, Layout layout, float pad);

}  // namespace fovea
