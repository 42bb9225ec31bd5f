#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/config/settings.hpp"
#include "framework/image/sample.hpp"
#include "framework/image/view.hpp"

namespace fovea {

// The keys of a recipe file.
const Keys& recipe_keys();

// Origins of recipe entries that do not come from a file or the user.
inline constexpr const char* from_graph = "graph";
inline constexpr const char* from_metadata = "metadata";
inline constexpr const char* assumed = "assumed";

// What a decoder must still apply to the scores of raw heads.
enum class Activation : std::uint8_t { none, sigmoid, softmax };

enum class BoxUnits : std::uint8_t { offsets, pixels, fractions };

// How to feed a model and read it.
struct Recipe {
  // Reads the label file, if `settings` names one. Throws ConfigError for values that do not suit their keys.
  explicit Recipe(const Settings& settings);

  // The label of a class, or "class N" if there is none.
  [[nodiscard]] std::string label(int class_id) const;

  Size size;
  Fit fit;
  Align align;
  PixelFormat pixels;
  std::vector<std::string> labels;
  std::vector<float> anchors;
  Activation activation;
  BoxUnits boxes;
  int keypoint_fields = 0;
};

}  // namespace fovea
