#include "postprocess/parts/priors.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "framework/support/error.hpp"

namespace fovea {
namespace {

PriorLevel squares(float stride, std::initializer_list<float> sizes) {
  PriorLevel level{stride};
  for (const float size : sizes) level.sides.insert(level.sides.end(), 2, size);
  return level;
}

// As in the SSD paper: a square, one between this level's size and the next's, and a wide and a tall box for each ratio
// from 2 to `ratio`.
PriorLevel shapes(float stride, float size, float next, int ratio) {
  PriorLevel level = next > 0 ? squares(stride, {size, std::sqrt(size * next)}) : squares(stride, {size});
  for (int each = 2; each <= ratio; ++each) {
    const float root = std::sqrt(static_cast<float>(each));
    level.sides.insert(level.sides.end(), {size * root, size / root, size / root, size * root});
  }
  return level;
}

std::vector<PriorLevel> mobilenet_levels(const std::array<float, 6>& strides) {
  return {shapes(strides[0], 60, 0, 2),    shapes(strides[1], 105, 150, 3), shapes(strides[2], 150, 195, 3),
          shapes(strides[3], 195, 240, 3), shapes(strides[4], 240, 285, 3), shapes(strides[5], 285, 300, 3)};
}

}  // namespace

Size PriorLevel::grid(Size input) const {
  const auto cells = [&](int side) { return static_cast<int>(std::ceil(static_cast<float>(side) / stride)); };
  return {cells(input.width), cells(input.height)};
}

Priors Priors::named(const std::string& name) {
  static const std::map<std::string, Priors> sets{
      {"ultraface",
       {{squares(8, {10, 16, 24}), squares(16, {32, 48}), squares(32, {64, 96}), squares(64, {128, 192, 256})},
        true,
        true}},
      {"mobilenet", {mobilenet_levels({16, 32, 64, 128, 256, 512}), true}},
      {"horizon", {mobilenet_levels({15, 30, 60, 100, 150, 300})}},
      {"vgg",
       {{shapes(8, 21, 45, 2), shapes(16, 45, 99, 3), shapes(32, 99, 153, 3), shapes(64, 153, 207, 3),
         shapes(100, 207, 261, 2), shapes(300, 261, 315, 2)},
        false,
        true}},
      {"s3fd",
       {{squares(4, {16}), squares(8, {32}), squares(16, {64}), squares(32, {128}), squares(64, {256}),
         squares(128, {512})}}},
  };
  return sets.contains(name) ? sets.at(name) : Priors{};
}

Priors Priors::of(const Recipe& recipe) {
  Priors priors = named(recipe.priors);
  if (!recipe.strides.empty()) priors.levels.resize(recipe.strides.size());
  for (size_t i = 0; i < recipe.strides.size(); ++i) priors.levels[i].stride = recipe.strides[i];
  if (!recipe.anchors.empty()) {
    std::vector<int> counts(recipe.anchor_counts.begin(), recipe.anchor_counts.end());
    if (counts.empty()) std::ranges::transform(priors.levels, std::back_inserter(counts), &PriorLevel::count);
    if (counts.size() != priors.levels.size() ||
        std::ssize(recipe.anchors) != 2L * std::reduce(counts.begin(), counts.end())) {
      throw ConfigError(
          "`anchor_counts` needs a number for each of the {} `strides`, and they must add up to the {} pairs in "
          "`anchors`",
          priors.levels.size(), recipe.anchors.size() / 2);
    }
    auto sides = recipe.anchors.begin();
    for (size_t i = 0; i < counts.size(); ++i) {
      priors.levels[i].sides.assign(sides, sides + (2L * counts[i]));
      sides += 2L * counts[i];
    }
  }
  if (priors.levels.empty() || std::ranges::count(priors.levels, 0, &PriorLevel::count) > 0) {
    throw ConfigError("its prior boxes are not known; set `priors`, or `strides`, `anchor_counts` and `anchors`");
  }
  return priors;
}

std::int64_t Priors::count(Size input) const {
  std::int64_t total = 0;
  for (const auto& level : levels) {
    const auto [columns, rows] = level.grid(input);
    total += std::int64_t{columns} * rows * level.count();
  }
  return total;
}

Box Priors::box(const PriorLevel& level, Size grid, int cell, int prior, Size input) const {
  const auto centre = [&](int index, int cells, int side) {
    return (static_cast<float>(index) + 0.5F) *
           (spread ? static_cast<float>(side) / static_cast<float>(cells) : level.stride);
  };
  const auto size = [&](int axis, int side) {
    const float length = level.sides[(2 * prior) + axis];
    return clamped ? std::min(length, static_cast<float>(side)) : length;
  };
  const auto [row, column] = std::div(cell, grid.width);
  return Box::centred(centre(column, grid.width, input.width), centre(row, grid.height, input.height),
                      size(0, input.width), size(1, input.height));
}

}  // namespace fovea
