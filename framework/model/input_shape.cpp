#include "framework/model/input_shape.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace fovea {
namespace {

int round_up(double side, int step) {
  return static_cast<int>(std::ceil((side / step) - 1e-6)) * step;
}

int trimmed_side(double needed, int own, int other_side, int step) {
  for (const double share : {9.0 / 32, 9.0 / 16, 3.0 / 4}) {
    if (const int side = round_up(other_side * share, step); side >= needed - 1e-6) return std::min(side, own);
  }
  return own;
}

}  // namespace

Size trimmed_shape(double aspect, Size own, int step) {
  return {trimmed_side(own.height * aspect, own.width, own.height, step),
          trimmed_side(own.width / aspect, own.height, own.width, step)};
}

Size proportional_shape(double aspect, int longest, int shortest) {
  constexpr std::array ratios{1.0, 4.0 / 3, 16.0 / 9, 21.0 / 9};
  const double wanted = std::abs(std::log(aspect));
  const double ratio = std::ranges::min(ratios, {}, [&](double other) { return std::abs(std::log(other) - wanted); });
  const double length = std::min<double>(longest, shortest * ratio);
  const auto nearest = [](double side) {
    return std::max(1, static_cast<int>(std::lround(side / size_step))) * size_step;
  };
  const Size wide{nearest(length), nearest(length / ratio)};
  return aspect >= 1 ? wide : Size{wide.height, wide.width};
}

}  // namespace fovea
