#include <openvino/op/convert.hpp>
#include <openvino/op/gather.hpp>
#include <openvino/op/multiply.hpp>
#include <openvino/op/reduce_sum.hpp>
#include <openvino/op/reshape.hpp>
#include <openvino/op/round.hpp>
#include <openvino/op/shape_of.hpp>
#include <openvino/op/squeeze.hpp>

#include "framework/backends/openvino/nodes.hpp"
#include "framework/backends/openvino/reader.hpp"
#include "framework/support/error.hpp"

namespace fovea::openvino {
namespace {

using namespace ov::op;  // NOLINT(google-build-using-namespace): for the namespaces of the versions

// Puts an input of this shape in the place of the model's only one, which gets what `convert` makes of it.
template <typename Convert>
void replace_input(ov::Model& model, const ov::PartialShape& shape, const Convert& convert) {
  const auto old = model.get_parameters()[0];
  const auto input = std::make_shared<v0::Parameter>(old->get_element_type(), shape);
  input->set_friendly_name(old->get_friendly_name());
  input->output(0).set_names(old->output(0).get_names());
  const Value converted = convert(input->output(0));
  for (auto user : old->output(0).get_target_inputs()) user.replace_source_output(converted);
  model.replace_parameter(0, input);
  model.validate_nodes_and_infer_types();
}

// RT-DETR and its descendants scale their boxes to this width and height. The input's own leaves them in its pixels.
void feed_target_size(ov::Model& model) {
  const auto inputs = model.get_parameters();
  for (size_t i = 0; i < inputs.size() && inputs.size() == 2; ++i) {
    if (!inputs[i]->output(0).get_names().contains("orig_target_sizes")) continue;
    const Value sides = node<v8::Gather>(node<v3::ShapeOf>(inputs[1 - i]), integers({3, 2}), integer(0));
    const Value size =
        node<v0::Convert>(node<v1::Reshape>(sides, integers({1, 2}), false), inputs[i]->get_element_type());
    for (auto user : inputs[i]->output(0).get_target_inputs()) user.replace_source_output(size);
    model.remove_parameter(inputs[i]);
  }
}

Value mix_to_grey(const Value& rgb, int channel_axis) {
  const Value weights = node<v1::Reshape>(numbers({0.299F, 0.587F, 0.114F}),
                                          channel_axis == 1 ? integers({3, 1, 1}) : integers({3}), false);
  Value grey = node<v1::ReduceSum>(node<v1::Multiply>(node<v0::Convert>(rgb, ov::element::f32), weights),
                                   integer(channel_axis), true);
  if (!rgb.get_element_type().is_real()) grey = node<v5::Round>(grey, v5::Round::RoundMode::HALF_TO_EVEN);
  return node<v0::Convert>(grey, rgb.get_element_type());
}

}  // namespace

void adapt_inputs(ReadModel& read, const fs::path& file) {
  ov::Model& model = *read.model;
  feed_target_size(model);
  if (model.inputs().size() != 1) {
    throw ConfigError("{} has {} inputs; Fovea feeds one, the picture, so export it without the others", file.string(),
                      model.inputs().size());
  }
  auto shape = to_shape(model.input().get_partial_shape());
  read.unbatched = shape.size() == 3 && (shape[0] == 3 || shape[2] == 3);
  if (read.unbatched) {
    shape.insert(shape.begin(), 1);
    replace_input(model, ov::PartialShape(shape),
                  [](const Value& batch) { return node<v0::Squeeze>(batch, integer(0)); });
  }
  read.grey = shape.size() == 4 && shape[1] != 3 && shape[3] != 3 && (shape[1] == 1 || shape[3] == 1);
  if (read.grey) {
    const int channel_axis = shape[1] == 1 ? 1 : 3;
    shape[channel_axis] = 3;
    replace_input(model, ov::PartialShape(shape), [&](const Value& rgb) { return mix_to_grey(rgb, channel_axis); });
  }
}

}  // namespace fovea::openvino
