#include "framework/image/view.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace fovea {

Size fit_inside(double aspect, Size bounds) {
  const auto side = [](double exact, int most) {
    // A half rounds up, whatever the last bit of the aspect.
    return static_cast<int>(std::clamp<double>(std::round(exact + 1e-9), 1, most));
  };
  return {side(bounds.height * aspect, bounds.width), side(bounds.width / aspect, bounds.height)};
}

bool View::is_straight_in(Size frame) const {
  const Box box = shown();
  const Box inside = box.intersection(Box::of(frame));
  return to_frame.keeps_axes() && inside.width() > box.width() - 1 && inside.height() > box.height() - 1;
}

Box View::shown() const {
  return Affine::shift(content.x, content.y).then(to_frame)(Box::of({content.width, content.height}));
}

View fit_view(const FrameGeometry& frame, Size input, Fit fit, Align align, double zoom) {
  return fit_view(frame, Box::of(frame.upright()), input, fit, align, zoom);
}

View fit_view(const FrameGeometry& frame, const Box& region, Size input, Fit fit, Align align, double zoom) {
  const double aspect = frame.upright_pixel_aspect() * region.width() / region.height();
  const double share = align == Align::center ? 0.5 : 0;
  Rect content{0, 0, input.width, input.height};
  double shown_x = 1;  // the part of the region's width and height that the content shows
  double shown_y = 1;
  if (fit == Fit::letterbox) {
    const auto [width, height] = fit_inside(aspect, input);
    content = {static_cast<int>((input.width - width) * share), static_cast<int>((input.height - height) * share),
               width, height};
  } else if (fit == Fit::crop) {
    const double excess = aspect * input.height / input.width;
    shown_x = zoom * std::min(1.0, 1 / excess);
    shown_y = zoom * std::min(1.0, excess);
  }
  const double width = region.width();
  const double height = region.height();
  return {input, content,
          Affine::shift(-content.x, -content.y)
              .then(Affine::scale(width * shown_x / content.width, height * shown_y / content.height))
              .then(Affine::shift(region.left + (width * (1 - shown_x) * share),
                                  region.top + (height * (1 - shown_y) * share)))
              .then(frame.stored_to_upright().inverse())};
}

// As complex numbers, the least-squares map is place = factor * point + offset.
std::optional<View> aligned_view(const FrameGeometry& frame, std::span<const Point> points,
                                 std::span<const Point> places, Size input) {
  const Affine to_scene = frame.stored_to_upright().then(Affine::scale(frame.upright_pixel_aspect(), 1));
  std::vector<Point> seen;
  for (const Point& point : points) {
    const auto [x, y] = to_scene.point(static_cast<float>(point.real()), static_cast<float>(point.imag()));
    seen.emplace_back(x, y);
  }
  const auto mean = [](std::span<const Point> all) {
    return std::reduce(all.begin(), all.end()) / static_cast<double>(all.size());
  };
  const Point seen_mean = mean(seen);
  const Point place_mean = mean(places);
  Point factor;
  double spread = 0;
  for (size_t i = 0; i < seen.size(); ++i) {
    factor += (places[i] - place_mean) * std::conj(seen[i] - seen_mean);
    spread += std::norm(seen[i] - seen_mean);
  }
  factor /= spread;
  if (!(spread > 1e-2 && std::abs(factor) > 1e-4)) return std::nullopt;
  const Point offset = place_mean - (factor * seen_mean);
  const Affine to_input{factor.real(), -factor.imag(), offset.real(), factor.imag(), factor.real(), offset.imag()};
  return View{input, {0, 0, input.width, input.height}, to_scene.then(to_input).inverse()};
}

}  // namespace fovea
