#include "framework/draw/canvas.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

namespace fovea {
namespace {

struct Span {
  int left;
  int top;
  int right;
  int bottom;
};

template <typename Sample>
void fill_samples(std::uint8_t* origin, std::ptrdiff_t across, std::ptrdiff_t down, Span span, Sample value) {
  const int count = span.right - span.left;
  for (int y = span.top; y < span.bottom; ++y) {
    std::uint8_t* at = origin + (y * down) + (span.left * across);
    if (std::cmp_equal(across, sizeof(Sample)) && count > 8) {
      std::fill_n(reinterpret_cast<Sample*>(at), count, value);
    } else {
      for (int x = 0; x < count; ++x) *reinterpret_cast<Sample*>(at + (x * across)) = value;
    }
  }
}

template <typename Sample>
void add_samples(const std::uint8_t* __restrict row, std::ptrdiff_t across, int count, std::uint32_t* __restrict sums) {
  if (std::cmp_equal(across, sizeof(Sample))) {
    for (int x = 0; x < count; ++x) sums[x] += reinterpret_cast<const Sample*>(row)[x];
  } else {
    for (int x = 0; x < count; ++x) sums[x] += *reinterpret_cast<const Sample*>(row + (x * across));
  }
}

}  // namespace

Canvas::Canvas(const Image& image) : size_(image.geometry.upright()), colour_(image.colour) {
  const Affine map = image.geometry.stored_to_upright().inverse();
  const auto [width, height] = image.geometry.stored;
  for (int c = 0; c < (colour_.space == Colour::Space::gray ? 1 : 3); ++c) {
    const Component& from = image.components[c];
    const std::ptrdiff_t bytes = from.depth > 8 ? 2 : 1;
    const auto step = [&](double x, double y) {
      return (std::lround(x) * from.step * bytes) + (std::lround(y) * from.row_stride);
    };
    const int x = map.x0 > 0.5 ? (width - 1) >> from.shift_x : 0;
    const int y = map.y0 > 0.5 ? (height - 1) >> from.shift_y : 0;
    const bool is_turned = map.xx == 0;
    planes_.push_back({const_cast<std::uint8_t*>(from.plane) + (from.offset * bytes) + step(x, y), step(map.xx, map.yx),
                       step(map.xy, map.yy), is_turned ? from.shift_y : from.shift_x,
                       is_turned ? from.shift_x : from.shift_y, std::max(from.depth - 8, 0)});
  }
}

std::array<int, 3> Canvas::values_of(Rgb colour) const {
  const auto [red, green, blue] = colour;
  const double luma = (colour_.kr * red) + ((1 - colour_.kr - colour_.kb) * green) + (colour_.kb * blue);
  const auto level = [&](double value) {
    return static_cast<int>(std::lround(colour_.full_range ? value : 16 + (value * 219 / 255)));
  };
  if (colour_.space == Colour::Space::rgb) return {level(red), level(green), level(blue)};
  const auto chroma = [&](double value, double weight) {
    return static_cast<int>(128 + ((colour_.full_range ? 0.5 : 112.0 / 255) * (value - luma) / (1 - weight)));
  };
  return {level(luma), chroma(blue, colour_.kb), chroma(red, colour_.kr)};
}

template <typename Visit>
void Canvas::each_plane(const Rect& area, const Visit& visit) {
  const Span inside{std::max(area.x, 0), std::max(area.y, 0), std::min(area.x + area.width, size_.width),
                    std::min(area.y + area.height, size_.height)};
  if (inside.left >= inside.right || inside.top >= inside.bottom) return;
  for (size_t c = 0; c < planes_.size(); ++c) {
    const Plane plane = planes_[c];
    const Span span{inside.left >> plane.shift_x, inside.top >> plane.shift_y,
                    ((inside.right - 1) >> plane.shift_x) + 1, ((inside.bottom - 1) >> plane.shift_y) + 1};
    plane.extra_bits > 0 ? visit(c, plane, span, std::uint16_t{}) : visit(c, plane, span, std::uint8_t{});
  }
}

void Canvas::fill(const Rect& area, Rgb colour) {
  fill_with(area, values_of(colour));
}

void Canvas::fill_with(const Rect& area, const std::array<int, 3>& values) {
  each_plane(area, [&]<typename Sample>(size_t c, Plane plane, Span span, Sample /*type*/) {
    fill_samples(plane.origin, plane.across, plane.down, span, static_cast<Sample>(values[c] << plane.extra_bits));
  });
}

void Canvas::blend(const Stencil& stencil, int x, int y, Rgb colour, int strength) {
  const auto values = values_of(colour);
  const int width = stencil.size.width;
  const std::uint8_t* const all = stencil.cover.data();
  each_plane({x, y, width, stencil.size.height},
             [&]<typename Sample>(size_t c, Plane plane, Span span, Sample /*type*/) {
               const int value = values[c] << plane.extra_bits;
               const int left = x;
               const int scale = strength + 2;
               for (int row = span.top; row < span.bottom; ++row) {
                 const std::uint8_t* cover = all + (std::ptrdiff_t{std::max((row << plane.shift_y) - y, 0)} * width);
                 std::uint8_t* at = plane.origin + (row * plane.down);
                 for (int column = span.left; column < span.right; ++column) {
                   const int share = cover[std::max((column << plane.shift_x) - left, 0)];
                   if (share == 0) continue;
                   auto& sample = *reinterpret_cast<Sample*>(at + (column * plane.across));
                   sample = static_cast<Sample>(sample + (((value - sample) * share * scale) >> 16));
                 }
               }
             });
}

void Canvas::line(float from_x, float from_y, float to_x, float to_y, int width, Rgb colour) {
  const auto values = values_of(colour);
  const float length = std::max(std::abs(to_x - from_x), std::abs(to_y - from_y));
  if (!(length < 2 * largest_side)) return;
  const int steps = 1 + (static_cast<int>(length) / std::max(width / 2, 1));
  for (int step = 0; step <= steps; ++step) {
    const float share = static_cast<float>(step) / static_cast<float>(steps);
    const Rect dot{static_cast<int>(from_x + (share * (to_x - from_x))) - (width / 2),
                   static_cast<int>(from_y + (share * (to_y - from_y))) - (width / 2), width, width};
    fill_with(dot, values);
  }
}

void Canvas::flatten(const Rect& squares) {
  each_plane(squares, [&]<typename Sample>(size_t /*c*/, Plane plane, Span span, Sample /*type*/) {
    const int count = span.right - span.left;
    std::uint8_t* const first = plane.origin + (span.top * plane.down) + (span.left * plane.across);
    const auto each_row = [&](const auto& visit) {
      for (int y = 0; y < span.bottom - span.top; ++y) visit(first + (y * plane.down));
    };
    // By columns first, so that the loops run along whole rows.
    std::vector<std::uint32_t> sums(count);
    each_row([&](const std::uint8_t* row) { add_samples<Sample>(row, plane.across, count, sums.data()); });
    std::vector<Sample> means(count);
    const int side = squares.height >> plane.shift_x;
    for (int from = 0, end = side + (((squares.x >> plane.shift_x) - span.left) % side); from < count;
         from = end, end += side) {
      const int width = std::min(end, count) - from;
      const auto sum = static_cast<double>(std::accumulate(&sums[from], &sums[from] + width, std::int64_t{0}));
      std::fill_n(&means[from], width, static_cast<Sample>(sum / width / (span.bottom - span.top)));
    }
    each_row([&](std::uint8_t* row) {
      if (std::cmp_equal(plane.across, sizeof(Sample)))
        return void(std::memcpy(row, means.data(), count * sizeof(Sample)));
      for (int x = 0; x < count; ++x) *reinterpret_cast<Sample*>(row + (x * plane.across)) = means[x];
    });
  });
}

}  // namespace fovea
