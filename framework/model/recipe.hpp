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

// A key of numbers as width and height, where one number is a square. Throws ConfigError for more.
Size read_size(const Settings& settings, const std::string& name);

// Origins of recipe entries that do not come from a file or the user.
inline constexpr const char* from_graph = "graph";
inline constexpr const char* from_metadata = "metadata";
inline constexpr const char* assumed = "assumed";

// What a decoder must still apply to the scores of raw heads.
enum class Activation : std::uint8_t { none, sigmoid, softmax };

enum class BoxUnits : std::uint8_t { offsets, pixels, fractions, cells, yx_fractions };

// How to feed a model and read it.
struct Recipe {
  // Reads the label file, if `settings` names one. Throws ConfigError for values that do not suit their keys.
  explicit Recipe(const Settings& settings);

  // The label of a class, or "class N" if there is none.
  [[nodiscard]] std::string label(int class_id) const;

  // Most of these are the keys of their names.
  Size size;
  Fit fit;
  Align align;
  float crop;
  PixelFormat pixels;
  std::vector<std::string> labels;  // from `first_class` on
  int first_class;
  Activation activation;
  BoxUnits boxes;
  float cell_offset;
  std::string priors;
  std::vector<float> strides;
  std::vector<float> anchor_counts;
  std::vector<float> anchors;
  std::array<float, 2> variances;
  int points = 0;  // these two are `keypoint_shape`
  int point_fields = 0;
  bool multi_label;
  bool map_of_ids;
  bool blank_first;
  std::vector<float> options;
  std::map<std::string, std::vector<std::string>> inputs;

  [[nodiscard]] int keypoint_fields() const { return points * point_fields; }
};

}  // namespace fovea
