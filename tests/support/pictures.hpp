#pragma once

#include <memory>
#include <vector>

#include "framework/image/pyramid.hpp"

namespace fovea {

// Packed BGR that owns its pixels. `colour(x, y)` gives blue, green and red.
template <typename Colouring>
Image painted(Size size, const Colouring& colour) {
  const auto pixels = std::make_shared<std::vector<std::uint8_t>>();
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      for (const int value : std::array<int, 3>(colour(x, y))) pixels->push_back(value);
    }
  }
  Image image = bgr_image(pixels->data(), size, std::ptrdiff_t{3} * size.width);
  image.owner = pixels;
  return image;
}

// Black, with red boxes.
inline Image marked(Size size, const std::vector<Rect>& markers) {
  return painted(size, [&](int x, int y) {
    const auto holds = [&](const Rect& r) { return x >= r.x && x < r.x + r.width && y >= r.y && y < r.y + r.height; };
    return std::array{0, 0, std::ranges::any_of(markers, holds) ? 255 : 0};
  });
}

// A sample of a component of 8 bits.
inline int sample_of(const Image& image, int component, int x, int y) {
  const Component& c = image.components[component];
  return c.plane[(y * c.row_stride) + c.offset + (std::ptrdiff_t{x} * c.step)];
}

inline PyramidPlan plan_with(const std::map<std::string, std::string>& entries) {
  return PyramidPlan(Settings(pyramid_keys(), entries));
}

}  // namespace fovea
