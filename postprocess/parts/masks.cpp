#include "postprocess/parts/masks.hpp"

#include <algorithm>
#include <cmath>

namespace fovea {
namespace {

// The cells of a grid over the input that are needed to interpolate inside `bounds`. `fill(cell, count, values)` gives
// the values of some that lie in a row.
template <typename Fill>
Mask cut_out(const Table& grid, const Box& bounds, Size input, const Fill& fill) {
  const Affine to_input = Affine::scale(1.0 * input.width / grid.columns(), 1.0 * input.height / grid.rows());
  const Box box = to_input.inverse()(bounds);
  const auto cell = [](float position, int count) {
    return static_cast<int>(std::clamp<float>(position, 0, static_cast<float>(count - 1)));
  };
  const int left = cell(box.left - 0.5F, grid.columns());
  const int top = cell(box.top - 0.5F, grid.rows());
  const Size size{cell(box.right + 0.5F, grid.columns()) - left + 1, cell(box.bottom + 0.5F, grid.rows()) - top + 1};
  auto values = std::make_shared<std::vector<float>>(static_cast<size_t>(size.width) * size.height);
  for (int y = 0; y < size.height; ++y) {
    fill(((top + y) * grid.columns()) + left, size.width, &(*values)[static_cast<size_t>(y) * size.width]);
  }
  return {size, std::move(values), Affine::shift(left, top).then(to_input), bounds};
}

// The grid, with a border of zeros, over the box.
Mask stretch(const Table& grid, float level, int border, const Box& box) {
  const Size size{grid.columns() + (2 * border), grid.rows() + (2 * border)};
  auto values = std::make_shared<std::vector<float>>(static_cast<size_t>(size.width) * size.height, -level);
  for (int cell = 0; cell < grid.cells(); ++cell) {
    const auto [row, column] = std::div(cell, grid.columns());
    (*values)[((row + border) * size.width) + column + border] = grid.at(cell, 0) - level;
  }
  return {size,
          std::move(values),
          {double{box.width()} / size.width, 0, box.left, 0, double{box.height()} / size.height, box.top},
          box};
}

Box widened(const Box& box, float x, float y) {
  return {box.left - x, box.top - y, box.right + x, box.bottom + y};
}

}  // namespace

Mask prototype_mask(const Table& prototypes, const Table& weights, int cell, const Box& box, Size input) {
  std::vector<float> factors(prototypes.fields());
  for (int field = 0; field < prototypes.fields(); ++field) factors[field] = weights.at(cell, field);
  return cut_out(prototypes, box, input, [&](int first, int count, float* values) {
    prototypes.weighted_sums(first, count, factors.data(), values);
  });
}

Mask stretched_mask(const Table& grid, float level, const Box& box) {
  return stretch(grid, level, 0, box);
}

Mask rcnn_mask(const Table& grid, const Box& box) {
  const Box wide =
      widened(box, box.width() / static_cast<float>(grid.columns()), box.height() / static_cast<float>(grid.rows()));
  return stretch(
      grid, 0.5, 1,
      {std::trunc(wide.left), std::trunc(wide.top), std::trunc(wide.right) + 1, std::trunc(wide.bottom) + 1});
}

Mask pasted_mask(const Table& grid, const Box& box) {
  const Box bounds = widened(box, 2 + (box.width() / 25), 2 + (box.height() / 25));
  return cut_out(grid, bounds, {grid.columns(), grid.rows()}, [&](int first, int count, float* values) {
    for (int i = 0; i < count; ++i) values[i] = grid.at(first + i, 0) - 0.5F;
  });
}

}  // namespace fovea
