#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "framework/image/image.hpp"

namespace fovea {

using Rgb = std::array<std::uint8_t, 3>;

// How much of each pixel is covered, from 0 to 255, row by row.
struct Stencil {
  Size size;
  std::vector<std::uint8_t> cover;
};

// Draws on a picture of any format where it lies, in pixels of the upright frame. All is clipped to the frame.
class Canvas {
 public:
  // The image's pixels must be writable.
  explicit Canvas(const Image& image);

  [[nodiscard]] Size size() const { return size_; }

  void fill(const Rect& area, Rgb colour);
  // From its top left corner, with the cover scaled by `strength` / 255.
  void blend(const Stencil& stencil, int x, int y, Rgb colour, int strength = 255);
  void line(float from_x, float from_y, float to_x, float to_y, int width, Rgb colour);
  // Gives each square of a row of them its mean colour. They start on even pixels, and their side is even.
  void flatten(const Rect& squares);

 private:
  struct Plane {
    std::uint8_t* origin;
    std::ptrdiff_t across;  // bytes to the next sample to the right, and below
    std::ptrdiff_t down;
    int shift_x;
    int shift_y;
    int extra_bits;  // beyond 8
  };

  // Calls `visit(component, plane, samples, type)` with the part of each plane that the area touches.
  template <typename Visit>
  void each_plane(const Rect& area, const Visit& visit);
  void fill_with(const Rect& area, const std::array<int, 3>& values);
  [[nodiscard]] std::array<int, 3> values_of(Rgb colour) const;

  Size size_;
  Colour colour_;
  std::vector<Plane> planes_;
};

}  // namespace fovea
