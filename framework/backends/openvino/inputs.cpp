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
#include "framework/model/ports.hpp"

namespace fovea::openvino {
namespace {

using namespace ov::op;  // NOLINT(google-build-using-namespace): for the namespaces of the versions

// Puts an input of this shape in the place of the model's first, which gets what `convert` makes of it.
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

void put_picture_first(ov::Model& model) {
  auto inputs = model.get_parameters();
  std::vector<Shape> shapes(inputs.size());
  std::ranges::transform(inputs, shapes.begin(),
                         [](const auto& input) { return to_shape(input->get_partial_shape()); });
  inputs.erase(inputs.begin() + static_cast<std::ptrdiff_t>(find_picture(shapes)));
  for (const auto& other : inputs) model.remove_parameter(other);
  model.add_parameters(inputs);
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

void adapt_inputs(ReadModel& read) {
  ov::Model& model = *read.model;
  put_picture_first(model);
  auto shape = to_shape(model.input(0).get_partial_shape());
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
