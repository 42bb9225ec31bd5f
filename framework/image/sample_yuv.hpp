// The ways into a tensor of NV12 or NV21, for sample().
#pragma once

#include "framework/image/colour_map.hpp"

namespace fovea {

// From an upright view of a YUV picture. Its chroma is scaled straight to half the size.
void scale_yuv(const Image& image, const View& view, const ColourMap& colours, const Tensor& tensor);

// From three whole planes of bytes, [1, 3, height, width]. Each chroma sample is the mean of four.
void subsample_yuv(const Tensor& planes, const Tensor& tensor);

}  // namespace fovea
