// Operators that OpenVINO's readers lack or get wrong, written with the ones that it has.
#include <openvino/frontend/extension/conversion.hpp>
#include <openvino/frontend/onnx/extension/conversion.hpp>
#include <openvino/op/add.hpp>
#include <openvino/op/concat.hpp>
#include <openvino/op/convert.hpp>
#include <openvino/op/exp.hpp>
#include <openvino/op/fake_quantize.hpp>
#include <openvino/op/gather.hpp>
#include <openvino/op/multiply.hpp>
#include <openvino/op/non_max_suppression.hpp>
#include <openvino/op/reduce_mean.hpp>
#include <openvino/op/reshape.hpp>
#include <openvino/op/slice.hpp>
#include <openvino/op/split.hpp>
#include <openvino/op/subtract.hpp>
#include <openvino/op/topk.hpp>
#include <openvino/op/transpose.hpp>

#include <openvino/op/gather_elements.hpp>
#include <openvino/op/maximum.hpp>
#include <openvino/op/prelu.hpp>
#include <openvino/op/sigmoid.hpp>
#include "framework/backends/openvino/nodes.hpp"
#include "framework/backends/openvino/reader.hpp"

namespace fovea::openvino {
namespace {

using namespace ov::op;  // NOLINT(google-build-using-namespace): for the namespaces of the versions
using ov::frontend::NodeContext;

// TFLite's reader takes this as the sign to apply a quantised tensor's scale.
Value to_float(const Value& value) {
  return node<v0::Convert>(value, ov::element::f32);
}

Value reshaped(const Value& value, const std::vector<std::int64_t>& shape) {
  return node<v1::Reshape>(value, integers(shape), false);
}

// ONNX Runtime's quantised operators take each input with its scale and zero, and then the scale and zero of the
// result. OpenVINO has some of them, but subtracts the zero in eight bits, where the difference wraps around.

Value real_input(const NodeContext& context, int index) {
  const auto input = [&](int offset) { return to_float(context.get_input(index + offset)); };
  return node<v1::Multiply>(node<v1::Subtract>(input(0), input(2)), input(1));
}

ov::OutputVector quantised(const Value& real, const NodeContext& context, int scale_index) {
  const Value zero = context.get_input(scale_index + 1);
  const auto type = zero.get_element_type();
  const Value least = number(type.is_signed() ? -128 : 0);
  const Value most = number(type.is_signed() ? 127 : 255);
  const auto end = [&](const Value& stored) {
    return node<v1::Multiply>(node<v1::Subtract>(stored, to_float(zero)), context.get_input(scale_index));
  };
  return {node<v0::Convert>(node<v0::FakeQuantize>(real, end(least), end(most), least, most, 256), type)};
}

template <typename Op>
ov::OutputVector quantised_pair(const NodeContext& context) {
  return quantised(node<Op>(real_input(context, 0), real_input(context, 3)), context, 6);
}

ov::OutputVector quantised_sigmoid(const NodeContext& context) {
  return quantised(node<v0::Sigmoid>(real_input(context, 0)), context, 3);
}

ov::OutputVector quantised_leaky_relu(const NodeContext& context) {
  return quantised(node<v0::PRelu>(real_input(context, 0), numbers({context.get_attribute<float>("alpha", 0.01F)})),
                   context, 3);
}

ov::OutputVector quantised_global_pool(const NodeContext& context) {
  const bool channels_last = context.get_attribute<std::int64_t>("channels_last", 0) != 0;
  return quantised(
      node<v1::ReduceMean>(real_input(context, 0), channels_last ? integers({1, 2}) : integers({2, 3}), true), context,
      3);
}

// Here the result's scale and zero come first.
ov::OutputVector quantised_concat(const NodeContext& context) {
  ov::OutputVector parts;
  for (int index = 2; std::cmp_less(index, context.get_input_size()); index += 3)
    parts.push_back(real_input(context, index));
  return quantised(node<v0::Concat>(parts, context.get_attribute<std::int64_t>("axis")), context, 0);
}

// Offsets and priors are y, x, height and width. The result is [1, priors, 4]: top, left, bottom, right.
Value decode_priors(const NodeContext& context) {
  const auto halves = [&](int input) {
    return std::make_shared<v1::Split>(reshaped(to_float(context.get_input(input)), {1, -1, 4}), integer(2), 2)
        ->outputs();
  };
  const auto scaled = [&](const Value& offsets, const char* first, const char* second) {
    return node<v1::Multiply>(
        offsets, numbers({1 / context.get_attribute<float>(first), 1 / context.get_attribute<float>(second)}));
  };
  const auto offsets = halves(0);
  const auto priors = halves(2);
  const Value centre =
      node<v1::Add>(node<v1::Multiply>(scaled(offsets[0], "y_scale", "x_scale"), priors[1]), priors[0]);
  const Value size = node<v1::Multiply>(node<v0::Exp>(scaled(offsets[1], "h_scale", "w_scale")), priors[1]);
  const Value half = node<v1::Multiply>(size, number(0.5));
  return node<v0::Concat>(ov::OutputVector{node<v1::Subtract>(centre, half), node<v1::Add>(centre, half)}, 2);
}

// TFLite's. Its regular NMS works class by class; its fast one takes each prior's best class and lets all compete.
// The results are boxes, classes, scores and their count, without the padding that TFLite adds.
ov::OutputVector detection_postprocess(const NodeContext& context) {
  const int classes = context.get_attribute<int>("num_classes");
  const int most = context.get_attribute<int>("max_detections");
  const bool regular = context.get_attribute<bool>("use_regular_nms", false);
  OPENVINO_ASSERT(regular || context.get_attribute<int>("max_classes_per_detection", 1) == 1,
                  "\nits TFLite_Detection_PostProcess gives several classes a box");
  const Value boxes = decode_priors(context);
  Value scores = node<v8::Slice>(to_float(context.get_input(1)), integers({-classes}), integers({INT32_MAX}),
                                 integers({1}), integers({2}));
  Value best_class;
  if (!regular) {
    const auto best = std::make_shared<v11::TopK>(scores, integer(1), 2, TopKMode::MAX, TopKSortType::SORT_VALUES,
                                                  ov::element::i32, true);
    scores = best->output(0);
    best_class = reshaped(best->output(1), {-1});
  }
  const auto kept = std::make_shared<v9::NonMaxSuppression>(
      boxes, node<v1::Transpose>(scores, integers({0, 2, 1})),
      integer(regular ? std::min(most, context.get_attribute<int>("detections_per_class", 100)) : most),
      number(context.get_attribute<float>("nms_iou_threshold")),
      number(context.get_attribute<float>("nms_score_threshold")), v9::NonMaxSuppression::BoxEncodingType::CORNER, true,
      ov::element::i32);
  // Each of its rows has the batch, the class, and the prior or the score.
  const auto column = [&](size_t output, int index) {
    return node<v8::Slice>(node<v8::Gather>(kept->output(output), integer(index), integer(1)), integers({0}),
                           integers({most}), integers({1}));
  };
  const Value priors = column(0, 2);
  const Value class_ids =
      to_float(reshaped(regular ? column(0, 1) : node<v8::Gather>(best_class, priors, integer(0)), {1, -1}));
  class_ids.get_node()->get_rt_info()[name_suffix] = std::string("/classes");
  return {node<v8::Gather>(boxes, priors, integer(1)), class_ids, reshaped(column(1, 2), {1, -1}),
          to_float(kept->output(2))};
}

}  // namespace

std::vector<std::shared_ptr<ov::Extension>> missing_operators() {
  using Function = ov::frontend::CreatorFunction;
  const auto microsofts = [](const char* name, const Function& convert) {
    return std::make_shared<ov::frontend::onnx::ConversionExtension>(name, "com.microsoft", convert);
  };
  return {microsofts("QLinearAdd", quantised_pair<v1::Add>),
          microsofts("QLinearMul", quantised_pair<v1::Multiply>),
          microsofts("QLinearSigmoid", quantised_sigmoid),
          microsofts("QLinearLeakyRelu", quantised_leaky_relu),
          microsofts("QLinearGlobalAveragePool", quantised_global_pool),
          microsofts("QLinearConcat", quantised_concat),
          std::make_shared<ov::frontend::ConversionExtension>("TFLite_Detection_PostProcess",
                                                              Function(detection_postprocess))};
}

void keep_slices(ov::Model& model) {
  for (const auto& gather : model.get_ops()) {
    if (!ov::is_type<v6::GatherElements>(gather) || !ov::is_type<v8::Slice>(gather->get_input_node_ptr(0))) continue;
    const Value slice = gather->input_value(0);
    gather->input(0).replace_source_output(node<v1::Maximum>(slice, slice));
  }
}

}  // namespace fovea::openvino
