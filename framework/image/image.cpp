#include "framework/image/image.hpp"

namespace fovea {

Image bgr_image(const std::uint8_t* pixels, Size size, std::ptrdiff_t row_stride) {
  Image image{.geometry = {.stored = size}};
  for (int c = 0; c < 3; ++c) {
    image.components[c] = {.plane = pixels, .row_stride = row_stride, .offset = 2 - c, .step = 3};
  }
  return image;
}

}  // namespace fovea
