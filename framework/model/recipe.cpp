#include "framework/model/recipe.hpp"

#include <algorithm>

#include "framework/model/labels.hpp"
#include "framework/result/result.hpp"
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

Size read_size(const Settings& settings, const std::string& name) {
  const auto [width, height] = tuple<2>(settings, name, 0);
  return {static_cast<int>(width), static_cast<int>(height)};
}

const Keys& recipe_keys() {
  static const Keys keys{
      {"family", Kind::text, "", "The decoder, such as yolov8, ssd, faster-rcnn, parsing or classifier"},
      {"decoder", Kind::path, "", "A decoder of your own in place of `family`: a shared library, or file.py:name"},
      {"options", Kind::numbers, "", "Numbers for that decoder", -1e9, 1e9},
      {"labels", Kind::list_or_file, "", "The names of the classes, or a file with one name a line"},
      {"first_class", Kind::numbers, "", "The number that the model gives to its first label: 1 if 0 is the background",
       0, 1000},
      {"input.size", Kind::numbers, "", "Width and height of the input; with fit aspect, its longest and shortest side",
       4, 4096},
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
      {"input.crop", Kind::numbers, "", "With fit crop, the share of the short side that is shown", 0.1, 1},
      {"input.pad", Kind::numbers, "", "The grey of the letterbox, as a pixel value", 0, 255},
      {"inputs", Kind::pairs, "", "What the inputs besides the picture get: numbers, width, height or picture"},
      {"anchors", Kind::numbers, "", "Width and height of each anchor in input pixels, the smallest stride first", 0.1,
       1e4},
      {"anchor_counts", Kind::numbers, "", "How many of the anchors belong to each stride", 1, 100},
      {"strides", Kind::numbers, "", "The input pixels from one cell to the next, for each level", 1, 4096},
      {"priors",
       Kind::choice,
       "",
       "Whose prior boxes and conventions an SSD or R-CNN has",
       0,
       0,
       {"ultraface", "mobilenet", "horizon", "vgg", "s3fd", "caffe"}},
      {"variances", Kind::numbers, "", "What the offsets of a prior's centre and of its size are multiplied by", 1e-3,
       100},
      {"cell_offset", Kind::numbers, "", "Where in its cell distances are measured from: 0.5 is the centre", 0, 1},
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
       "What the boxes are given in",
       0,
       0,
       {"offsets", "pixels", "fractions", "cells", "yx-fractions"}},
      {"keypoint_shape", Kind::numbers, "", "For a pose head: the number of points, and of values per point", 1, 1e3},
      {"multi_label", Kind::choice, "", "Whether a classifier scores each class on its own", 0, 0, {"false", "true"}},
      {"map", Kind::choice, "", "What the output of a parsing model holds", 0, 0, {"scores", "ids"}},
      {"blank", Kind::choice, "", "Which class of a CTC model is the blank", 0, 0, {"first", "last"}},
  };
  return keys;
}

Recipe::Recipe(const Settings& settings)
    : fit(chosen<Fit>(settings, "input.fit")),
      align(settings.text("input.align") == "top-left" ? Align::top_left : Align::center),
      crop(number_or(settings, "input.crop", 1)),
      pixels{chosen<ChannelOrder>(settings, "input.order"), number_or(settings, "input.scale", 1),
             tuple<3>(settings, "input.mean", 0), tuple<3>(settings, "input.std", 1),
             number_or(settings, "input.pad", 0)},
      labels(read_labels(settings)),
      first_class(static_cast<int>(number_or(settings, "first_class", 0))),
      activation(settings.has("activation") ? chosen<Activation>(settings, "activation") : Activation::none),
      boxes(settings.has("boxes") ? chosen<BoxUnits>(settings, "boxes") : BoxUnits::pixels),
      cell_offset(number_or(settings, "cell_offset", 0.5)),
      priors(settings.text("priors")),
      strides(settings.numbers("strides")),
      anchor_counts(settings.numbers("anchor_counts")),
      anchors(settings.numbers("anchors")),
      variances(settings.has("variances") ? tuple<2>(settings, "variances", 0) : std::array{0.1F, 0.2F}),
      multi_label(settings.text("multi_label") == "true"),
      map_of_ids(settings.text("map") == "ids"),
      blank_first(settings.text("blank") == "first"),
      options(settings.numbers("options")),
      inputs(settings.pairs("inputs")) {
  // Label files for such models come both with and without a line for the background.
  if (settings.has("first_class") && !labels.empty() && is_background(labels[0])) labels.erase(labels.begin());
  size = read_size(settings, "input.size");
  const auto shape = tuple<2>(settings, "keypoint_shape", 0);
  points = static_cast<int>(shape[0]);
  point_fields = static_cast<int>(shape[1]);
}

std::string Recipe::label(int class_id) const {
  return label_of(labels, class_id - first_class, class_id);
}

}  // namespace fovea
