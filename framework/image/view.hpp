#pragma once

#include <cstdint>

#include <complex>
#include <optional>
#include <span>
#include "framework/image/geometry.hpp"

namespace fovea {

enum class Fit : std::uint8_t {
  letterbox,  // keep the proportions and pad
  stretch,    // fill the input
  crop,       // keep the proportions and cut off what does not fit
  aspect,     // stretch, into an input that is given about the picture's proportions
};

enum class Align : std::uint8_t { center, top_left };

using Point = std::complex<double>;  // x + iy

// A region of a frame with its mapping to a tensor.
struct View {
  Size input;       // of the tensor
  Rect content;     // the tensor pixels that show the frame; the rest is padding
  Affine to_frame;  // from tensor pixels to stored frame pixels

  // The box around the content, in the frame.
  [[nodiscard]] Box shown() const;
  // Whether it lies inside a frame of this size, and its rows follow the frame's rows or columns.
  [[nodiscard]] bool is_straight_in(Size frame) const;
  // The same, and neither turned nor mirrored.
  [[nodiscard]] bool is_upright_in(Size frame) const {
    return to_frame.xx > 0 && to_frame.yy > 0 && is_straight_in(frame);
  }
};

// The whole frame, upright and with square pixels, in an input of the given size.
// A crop shows only the share `zoom` of what would fit.
View fit_view(const FrameGeometry& frame, Size input, Fit fit, Align align, double zoom = 1);

// The same for a region, which is in pixels of the upright frame.
View fit_view(const FrameGeometry& frame, const Box& region, Size input, Fit fit, Align align, double zoom = 1);

// Shifts, turns and scales the frame so that `points`, in its stored pixels, come as near as they can to `places` in
// the input. Empty if the points coincide.
std::optional<View> aligned_view(const FrameGeometry& frame, std::span<const Point> points,
                                 std::span<const Point> places, Size input);

// The size that a picture with this aspect takes when scaled to fit inside `bounds`.
Size fit_inside(double aspect, Size bounds);

}  // namespace fovea
