#include <algorithm>
#include <numeric>
#include <openvino/op/constant.hpp>
#include <openvino/op/convert.hpp>
#include <openvino/op/convolution.hpp>
#include <set>

#include "framework/backends/openvino/rewrites.hpp"

namespace fovea::openvino {
namespace {

using ov::op::v0::Constant;
using ov::op::v1::Convolution;

// The first convolution, if only moves of data lie before it.
std::shared_ptr<Convolution> find_stem(const ov::Model& model) {
  static const std::set<std::string_view> moves{"Parameter", "Constant", "Convert",   "Slice",       "StridedSlice",
                                                "Concat",    "Reshape",  "Transpose", "SpaceToDepth"};
  std::set<const ov::Node*> moved;
  for (const auto& node : model.get_ordered_ops()) {
    const auto is_moved = [&](const ov::Output<ov::Node>& input) { return moved.contains(input.get_node()); };
    if (!std::ranges::all_of(node->input_values(), is_moved)) continue;
    if (auto convolution = ov::as_type_ptr<Convolution>(node)) return convolution;
    if (moves.contains(node->get_type_name())) moved.insert(node.get());
  }
  return nullptr;
}

// Runs the part of the graph before `value` on a picture whose pixels are their own indices. That shows where each
// element comes from, however the exporter wrote the slices.
ov::Tensor trace_sources(const ov::Output<ov::Node>& value, const ov::ParameterVector& picture) {
  const auto part = ov::Model({value}, picture).clone();
  part->get_parameters()[0]->set_element_type(ov::element::f32);
  part->validate_nodes_and_infer_types();
  ov::Tensor indices(ov::element::f32, picture[0]->get_shape());
  std::iota(indices.data<float>(), indices.data<float>() + indices.get_size(), 0);
  ov::TensorVector sources{ov::Tensor(part->output().get_element_type(), value.get_shape())};
  const bool traced = sources[0].get_element_type() == ov::element::f32 && part->evaluate(sources, {indices});
  return traced ? sources[0] : ov::Tensor();
}

}  // namespace

void fold_focus(ov::Model& model) {
  const auto stem = find_stem(model);
  const auto picture = model.get_parameters()[0];
  if (!stem || stem->is_dynamic()) return;
  const size_t height = picture->get_shape()[2];
  const size_t width = picture->get_shape()[3];
  auto weights_node = stem->get_input_node_shared_ptr(1);
  if (ov::is_type<ov::op::v0::Convert>(weights_node)) weights_node = weights_node->get_input_node_shared_ptr(0);
  const auto weights = ov::as_type_ptr<Constant>(weights_node);
  const ov::Strides ones{1, 1};
  if (!weights || stem->get_input_shape(0) != ov::Shape{1, 12, height / 2, width / 2} || stem->get_strides() != ones ||
      stem->get_dilations() != ones) {
    return;
  }
  const auto sources = trace_sources(stem->input_value(0), {picture});
  if (!sources) return;

  const auto& shape = weights->get_shape();  // filters, 12, rows, columns
  const ov::Shape folded_shape{shape[0], 3, 2 * shape[2], 2 * shape[3]};
  const auto old = weights->cast_vector<float>();
  std::vector<float> folded(old.size());
  for (size_t i = 0; i < old.size(); ++i) {
    const size_t slice = i / (shape[2] * shape[3]) % 12;
    const auto source = static_cast<size_t>(sources.data<const float>()[slice * height * width / 4]);
    const size_t dy = source / width % height;
    const size_t dx = source % width;
    if (dy > 1 || dx > 1) return;
    const size_t plane = (i / (shape[2] * shape[3] * 12) * 3) + (source / (width * height));
    const size_t row = (2 * (i / shape[3] % shape[2])) + dy;
    folded[(((plane * folded_shape[2]) + row) * folded_shape[3]) + (2 * (i % shape[3])) + dx] += old[i];
  }
  const auto doubled = [](const ov::CoordinateDiff& pads) { return ov::CoordinateDiff{2 * pads[0], 2 * pads[1]}; };
  stem->output(0).replace(std::make_shared<Convolution>(
      picture, Constant::create(picture->get_element_type(), folded_shape, folded), ov::Strides{2, 2},
      doubled(stem->get_pads_begin()), doubled(stem->get_pads_end()), ones));
}

}  // namespace fovea::openvino
