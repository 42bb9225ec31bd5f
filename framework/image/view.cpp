#include "framework/image/view.hpp"

#include <algorithm>
#include <cmath>

namespace fovea {

Size fit_inside(double aspect, Size bounds) {
  const auto side = [](double exact, int most) {
    // A half rounds up, whatever the last bit of the aspect.
    return static_cast<int>(std::clamp<double>(std::round(exact + 1e-9), 1, most));
  };
  return {side(bounds.height * aspect, bounds.width), side(bounds.width / aspect, bounds.height)};
}

View fit_view(const FrameGeometry& frame, Size input, Fit fit, Align align, double zoom) {
  const double share = align == Align::center ? 0.5 : 0;
  Rect content{0, 0, input.width, input.height};
  double shown_x = 1;  // the part of the frame's width and height that the content shows
  double shown_y = 1;
  if (fit == Fit::letterbox) {
    const auto [width, height] = fit_inside(frame.aspect(), input);
    content = {static_cast<int>((input.width - width) * share), static_cast<int>((input.height - height) * share),
               width, height};
  } else if (fit == Fit::crop) {
    const double excess = frame.aspect() * input.height / input.width;
    shown_x = zoom * std::min(1.0, 1 / excess);
    shown_y = zoom * std::min(1.0, excess);
  }
  const auto [width, height] = frame.upright();
  return {input, content,
          Affine::shift(-content.x, -content.y)
              .then(Affine::scale(width * shown_x / content.width, height * shown_y / content.height))
              .then(Affine::shift(width * (1 - shown_x) * share, height * (1 - shown_y) * share))
              .then(frame.stored_to_upright().inverse())};
}

}  // namespace fovea
