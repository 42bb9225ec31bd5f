#include "framework/model/feed.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "framework/tensor/convert.hpp"

namespace fovea {
namespace {

using Words = std::vector<std::string>;

// Models scale their boxes by these. The input's own size and a scale of 1 leave the boxes in its pixels.
const std::map<std::string, Words>& usual_inputs() {
  static const std::map<std::string, Words> inputs{{"orig_target_sizes", {"width", "height"}},
                                                   {"im_shape", {"height", "width"}},
                                                   {"image_shape", {"height", "width"}},
                                                   {"im_info", {"height", "width", "1"}},
                                                   {"image_info", {"height", "width", "1"}},
                                                   {"scale_factor", {"1"}},
                                                   {"pixel_mask", {"1"}}};
  return inputs;
}

bool is_picture(const Words& words) {
  return words == Words{"picture"};
}

void feed_numbers(const Words& words, Size input, const Tensor& tensor) {
  std::vector<float> numbers;
  for (const auto& word : words) {
    const auto side = word == "width" ? input.width : input.height;
    numbers.push_back(static_cast<float>(to_number(word).value_or(side)));
  }
  Tensor source = dense_tensor("", ElementType::f32, tensor.shape, numbers.data());
  if (numbers.size() == 1) std::ranges::fill(source.strides, 0);
  convert(source, tensor.with_layout(Layout::none));
}

// The same view in an input of another size.
View resized(const View& view, Size input) {
  const Affine scale = Affine::scale(1.0 * input.width / view.input.width, 1.0 * input.height / view.input.height);
  const auto [x, y, width, height] = view.content;
  const Box content = Affine::shift(x, y).then(scale)(Box::of({width, height}));
  return {input, content.pixels(), scale.inverse().then(view.to_frame)};
}

void check_input(const Tensor& tensor, const Words& words) {
  if (is_picture(words)) {
    if (tensor.rank() == 4 && (tensor.shape[1] == 3 || tensor.shape[3] == 3)) return;
    throw ConfigError("{} is {}, not a picture with three channels", tensor.name, shape_text(tensor.shape));
  }
  for (const auto& word : words) {
    if (word == "width" || word == "height" || to_number(word)) continue;
    throw ConfigError("{}: '{}' is not a number, width, height or picture", tensor.name, word);
  }
  const auto count = std::reduce(tensor.shape.begin(), tensor.shape.end(), std::int64_t{1}, std::multiplies());
  if (words.size() != 1 && std::ssize(words) != count) {
    throw ConfigError("{} is {}, so it takes 1 or {} values, not {}", tensor.name, shape_text(tensor.shape), count,
                      words.size());
  }
}

}  // namespace

void complete_inputs(const Graph& graph, Settings& recipe) {
  auto stated = recipe.pairs("inputs");
  const auto origin = recipe.has("inputs") ? recipe.origin("inputs") : assumed;
  Words names;
  Words items;
  try {
    for (const auto& port : graph.other_inputs) {
      const Tensor tensor = graph.tensor(port);
      if (!stated.contains(port.name) && !usual_inputs().contains(port.name)) {
        throw ConfigError("say what the input {0} ({1}) gets, as in {0}=0.5, {0}=height width or {0}=picture",
                          port.name, shape_text(tensor.shape));
      }
      const Words words =
          stated.contains(port.name) ? stated.extract(port.name).mapped() : usual_inputs().at(port.name);
      check_input(tensor, words);
      names.push_back(port.name);
      items.push_back(fmt::format("{}={}", port.name, fmt::join(words, " ")));
    }
    if (!stated.empty()) {
      const auto& name = stated.begin()->first;
      throw ConfigError("'{}' is not an input besides the picture; {}", name,
                        names.empty() ? "it has none" : suggest(name, names));
    }
  } catch (const ConfigError& error) {
    throw ConfigError("`inputs`: {}", error.what());
  }
  if (!items.empty()) recipe.set("inputs", list_text(items), origin);
}

View feed(const Image& image, const View& view, const Recipe& recipe, Request& request, int slot,
          std::shared_ptr<const void> frame) {
  const View fed = request.set_picture({image, view, recipe.pixels, std::move(frame)}, 0, slot);
  if (recipe.inputs.empty()) return fed;
  const auto& inputs = request.inputs();
  const auto batch = inputs[0].shape[0];
  for (const Tensor& input : std::span(inputs).subspan(1)) {
    const bool per_picture = batch > 1 && input.rank() > 0 && input.shape[0] == batch;
    const Tensor tensor = per_picture ? input.slot(slot) : input;
    const Words& words = recipe.inputs.at(input.name);
    if (is_picture(words)) {
      sample(image, resized(view, picture_size(tensor)), recipe.pixels, tensor);
    } else {
      feed_numbers(words, view.input, tensor);
    }
  }
  return fed;
}

}  // namespace fovea
