#include "framework/model/recipe.hpp"

#include <algorithm>

#include "framework/model/labels.hpp"
#include "framework/support/error.hpp"

namespace fovea {
namespace {

// The choices of these keys stand in the order of their enumerations.
template <typename Enum>
Enum chosen(const Settings& settings, const std::string& name) {
  const auto& choices = settings.find_key(name)->choices;
  return static_cast<Enum>(std::ranges::find(choices, settings.text(name)) - choices.begin());
}

// One number stands for all.
template <size_t count>
std::array<float, count> tuple(const Settings& settings, const std::string& name, float otherwise) {
  const auto numbers = settings.has(name) ? settings.numbers(name) : std::vector{otherwise};
  if (numbers.size() != 1 && numbers.size() != count) {
    throw ConfigError("{}: {} takes 1 or {} numbers, not {}", settings.origin(name), name, count, numbers.size());
  }
  std::array<float, count> result{};
  for (size_t i = 0; i < count; ++i) result[i] = numbers[i % numbers.size()];
  return result;
}

float number_or(const Settings& settings, const std::string& name, float otherwise) {
  return tuple<1>(settings, name, otherwise)[0];
}

}  // namespace

const Keys& recipe_keys() {
  static const Keys keys{
      {"family", Kind::text, "", "The decoder: yolox, yolov5, yolov8 (also v9, 11), end-to-end or detr"},
      {"labels", Kind::list_or_file, "", "The names of the classes, or a file with one name a line"},
      {"input.size", Kind::numbers, "", "Width and height of the input; with fit aspect, its longest and shortest side",
       32, 4096},
      {"input.order", Kind::choice, "", "The order of the colour channels", 0, 0, {"rgb", "bgr"}},
      {"input.scale", Kind::numbers, "", "The model gets (pixel * scale - mean) / std, for pixels from 0 to 255", 1e-6,
       1e3},
      {"input.mean", Kind::numbers, "", "One number, or one per channel in the model's order", -1e4, 1e4},
      {"input.std", Kind::numbers, "", "One number, or one per channel in the model's order", 1e-6, 1e4},
      {"input.fit",
       Kind::choice,
       "",
       "How the picture is fitted into the input",
       0,
       0,
       {"letterbox", "stretch", "crop", "aspect"}},
      {"input.align", Kind::choice, "", "Where a letterboxed or cropped picture lies", 0, 0, {"center", "top-left"}},
      {"input.pad", Kind::numbers, "", "The grey of the letterbox, as a pixel value", 0, 255},
      {"anchors", Kind::numbers, "", "Width and height of each anchor in input pixels, the smallest stride first", 0.1,
       1e4},
      {"activation",
       Kind::choice,
       "",
       "What the decoder must still apply to the scores of raw heads",
       0,
       0,
       {"none", "sigmoid", "softmax"}},
      {"boxes",
       Kind::choice,
       "",
       "What the boxes of a joined output are given in",
       0,
       0,
       {"offsets", "pixels", "fractions"}},
      {"keypoint_shape", Kind::numbers, "", "For a pose head: the number of points, and of values per point", 1, 1e3},
  };
  return keys;
}

Recipe::Recipe(const Settings& settings)
    : fit(chosen<Fit>(settings, "input.fit")),
      align(settings.text("input.align") == "top-left" ? Align::top_left : Align::center),
      pixels{chosen<ChannelOrder>(settings, "input.order"), number_or(settings, "input.scale", 1),
             tuple<3>(settings, "input.mean", 0), tuple<3>(settings, "input.std", 1),
             number_or(settings, "input.pad", 0)},
      labels(read_labels(settings)),
      anchors(settings.numbers("anchors")),
      activation(settings.has("activation") ? chosen<Activation>(settings, "activation") : Activation::none),
      boxes(settings.has("boxes") ? chosen<BoxUnits>(settings, "boxes") : BoxUnits::pixels) {
  const auto [width, height] = tuple<2>(settings, "input.size", 0);
  size = {static_cast<int>(width), static_cast<int>(height)};
  const auto [points, values] = tuple<2>(settings, "keypoint_shape", 0);
  keypoint_fields = static_cast<int>(points * values);
}

std::string Recipe::label(int class_id) const {
  return class_id >= 0 && class_id < std::ssize(labels) ? labels[class_id] : fmt::format("class {}", class_id);
}

}  // namespace fovea
