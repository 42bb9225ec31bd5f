// The boxes that an SSD's offsets start from: a few in each cell of each level.
#pragma once

#include <string>
#include <vector>

#include "framework/model/recipe.hpp"

namespace fovea {

struct PriorLevel {
  float stride;
  std::vector<float> sides;  // the width and height of each prior, in input pixels

  [[nodiscard]] int count() const { return static_cast<int>(sides.size() / 2); }
  [[nodiscard]] Size grid(Size input) const;
};

struct Priors {
  std::vector<PriorLevel> levels;
  bool spread = false;   // the cells divide the input evenly, whatever the stride
  bool clamped = false;  // no prior is wider or higher than the input

  // The set that the `priors` key calls `name`; without levels if there is none.
  static Priors named(const std::string& name);

  // That of the recipe, with its own strides and anchors if it has any. Throws ConfigError if those do not agree.
  static Priors of(const Recipe& recipe);

  [[nodiscard]] std::int64_t count(Size input) const;
  [[nodiscard]] Box box(const PriorLevel& level, Size grid, int cell, int prior, Size input) const;
};

}  // namespace fovea
