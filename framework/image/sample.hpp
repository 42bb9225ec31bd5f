#pragma once

#include <array>
#include <cstdint>

#include "framework/image/image.hpp"
#include "framework/image/view.hpp"
#include "framework/tensor/tensor.hpp"

namespace fovea {

enum class ChannelOrder : std::uint8_t { rgb, bgr };

// What a model wants for a pixel x in 0..255: (x * scale - mean) / deviation, with both in the tensor's order.
struct PixelFormat {
  ChannelOrder order = ChannelOrder::rgb;
  float scale = 1;
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{1, 1, 1};
  float pad = 0;  // the grey of the padding, as a pixel value
};

// Fills `tensor` with the view in one pass: bilinear scaling, colour conversion, normalisation and padding.
// The tensor has the shape [1, 3 or 1, height, width], or the layout NHWC, and any type, scale and strides. Or it is
// NV12 or NV21, which takes only the padding from `format`.
void sample(const Image& image, const View& view, const PixelFormat& format, const Tensor& tensor);

// The size of the pictures in such a tensor.
Size picture_size(const Tensor& tensor);

// The first picture of a tensor of NV12 or NV21, without a copy.
Image yuv_image(const Tensor& tensor);

}  // namespace fovea
