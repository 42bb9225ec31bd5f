// Pictures made from pictures, without a model. Each result is I420 if its source is, and otherwise NV12, with rows
// that start on 32 bytes. It owns its pixels, and keeps the source's orientation and pixel aspect.
#pragma once

#include "framework/image/image.hpp"

namespace fovea {

// The colours of such a result. YUV keeps its matrix and range; RGB becomes BT.601 in its own range.
Colour resized_colour(const Colour& source);

// Bilinear, so it suits reductions by up to 2. `region` is in stored pixels.
Image scale(const Image& image, const Box& region, Size size);

// Each pixel is the mean of 2x2. A last row or column that would make a side odd is left out.
Image halve(const Image& image);
Size halved(Size size);

// To any size, in steps of at most 2, so that every pixel counts. Throws Error for a size that no frame may have.
Image resize(const Image& image, Size size);

// The picture for an encoder: turned upright, with even sides, and no higher than `height`. Unless it `copies`, one
// that is all that already is returned as it is.
Image upright_video(const Image& image, int height = largest_side, bool copies = false);

// Unlike the others, packed BGR without padding.
Image upright_bgr(const Image& image, Size size);

}  // namespace fovea
