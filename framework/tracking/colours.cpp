#include "framework/tracking/colours.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include "framework/image/pixel.hpp"
#include "framework/image/resize.hpp"

namespace fovea {
namespace {

constexpr int rows = 3;  // of samples in a band
constexpr int columns = 4;

constexpr std::array colour_names{"black",  "grey",  "white", "red",    "orange",
                                  "yellow", "green", "blue",  "purple", "brown"};

// -1 for one that has no hue to speak of.
int hue_class(int red, int green, int blue) {
  const auto [least, most] = std::minmax({red, green, blue});
  if (most - least < std::max(20, most / 4)) return -1;
  const double degrees =
      std::atan2(std::numbers::sqrt3 * (green - blue), (2 * red) - green - blue) * 180 / std::numbers::pi;
  if (degrees > -30 && degrees < 16) return 3;
  if (degrees < 0) return degrees < -100 ? 7 : 8;
  if (degrees < 42) return most < 160 ? 9 : 4;
  return degrees < 70 ? 5 : (degrees < 170 ? 6 : 7);
}

}  // namespace

Colours colours_of(const Image& image, const Affine& to_stored, const Box& box) {
  const int width = image.geometry.stored.width;
  const int height = image.geometry.stored.height;
  const int components = image.colour.space == Colour::Space::gray ? 1 : 3;
  const float chroma_weight = image.colour.space == Colour::Space::yuv ? 3 : 1;
  const Affine grid = Affine::shift(0.5, 0.5)
                          .then(Affine::scale(0.5 * box.width() / columns, 0.8 * box.height() / (rows * colour_bands)))
                          .then(Affine::shift(box.left + (0.25 * box.width()), box.top + (0.1 * box.height())))
                          .then(to_stored);
  const auto pixel = [&](int column, int row) {
    const auto [x, y] = grid.point(static_cast<float>(column), static_cast<float>(row));
    return std::pair{std::clamp(static_cast<int>(x), 0, width - 1), std::clamp(static_cast<int>(y), 0, height - 1)};
  };
  // The grid keeps the axes, so its first row and its first column place all of it.
  std::array<std::pair<int, int>, columns> first_row;
  std::array<std::pair<int, int>, size_t{rows} * colour_bands> first_column;
  for (int column = 0; auto& each : first_row) each = pixel(column++, 0);
  for (int row = 0; auto& each : first_column) each = pixel(0, row++);
  Colours colours{};
  for (int c = 0; c < components; ++c) {
    const Component from = image.components[c];
    std::array<std::ptrdiff_t, columns> steps{};
    for (int column = 0; column < columns; ++column)
      steps[column] = offset_of(from, first_row[column]) - offset_of(from, first_row[0]);
    for (int band = 0; band < colour_bands; ++band) {
      int sum = -128 * rows * columns;
      for (int row = band * rows; row < (band + 1) * rows; ++row) {
        const std::uint8_t* start = from.plane + offset_of(from, first_column[row]);
        for (const std::ptrdiff_t step : steps) sum += sample_at(start + step, from.depth);
      }
      colours[(3 * band) + c] = static_cast<float>(sum) * (c > 0 ? chroma_weight : 1) / (rows * columns);
    }
  }
  colours.back() = 200;  // so that the cosine also tells dark from darker
  const float length = std::sqrt(std::inner_product(colours.begin(), colours.end(), colours.begin(), 0.0F));
  for (float& value : colours) value /= length;
  return colours;
}

Class name_colour(const Image& image, const Box& box) {
  constexpr int side = 16;
  const Box middle = Box::centred(box.centre_x(), box.centre_y(), 0.7F * box.width(), 0.8F * box.height());
  const Image small = upright_bgr(scale(image, middle, {2 * side, 2 * side}), {side, side});
  constexpr int count = side * side;
  std::array<float, colour_names.size()> shares{};
  std::array<int, count> greens{};
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    const std::uint8_t* pixel = small.components[0].plane + (3 * i);
    greens[i] = pixel[1];
    if (const int id = hue_class(pixel[2], pixel[1], pixel[0]); id >= 0) shares[id] += 1.0F / count;
  }
  // Windows, shadows and the ground are dark or grey, so a small share of one hue is enough.
  const auto hue = std::ranges::max_element(shares) - shares.begin();
  if (shares[hue] > 0.15F) return {static_cast<int>(hue), std::min(1.0F, 2 * shares[hue]), colour_names[hue], "colour"};
  std::ranges::sort(greens);
  const int shade = greens[count * 3 / 4] > 190 ? 2 : (greens[count / 2] < 75 ? 0 : 1);
  return {shade, 1 - std::reduce(shares.begin(), shares.end()), colour_names[shade], "colour"};
}

}  // namespace fovea
