#include "framework/backends/openvino/reader.hpp"

#include <yaml-cpp/yaml.h>

#include <map>
#include <openvino/frontend/manager.hpp>
#include <openvino/op/constant.hpp>
#include <ranges>

#include <openvino/op/fake_quantize.hpp>
#include <openvino/op/if.hpp>
#include <span>
#include "framework/config/yaml.hpp"
#include "framework/model/ports.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::openvino {
namespace {

using Op = Graph::Op;

Op to_op(const ov::Node& node) {
  static const std::map<std::string_view, Op> ops{
      {"Constant", Op::constant},
      {"Concat", Op::concat},
      {"Sigmoid", Op::sigmoid},
      {"Exp", Op::exp},
      {"Power", Op::power},
      {"Multiply", Op::multiply},
      {"Reshape", Op::reshape},
      {"Broadcast", Op::reshape},
      {"Convert", Op::convert},
      {"ShapeOf", Op::shape_of},
      {"Convolution", Op::weights},
      {"GroupConvolution", Op::weights},
      {"ConvolutionBackpropData", Op::weights},
      {"MatMul", Op::weights},
      {"Softmax", Op::softmax},
      {"PRelu", Op::leaky_relu},
      {"ReduceL2", Op::norm},
      {"NormalizeL2", Op::norm},
      {"TopK", Op::top_k},
      {"NonMaxSuppression", Op::nms},
      {"ROIAlign", Op::roi_align},
  };
  // torchvision's NMS stands in a branch that is taken if there are boxes.
  if (const auto* branch = ov::as_type<const ov::op::v8::If>(&node)) {
    for (const auto& inner : branch->get_else_body()->get_ops()) {
      if (to_op(*inner) == Op::nms) return Op::nms;
    }
  }
  const auto found = ops.find(node.get_type_name());
  return found == ops.end() ? Op::other : found->second;
}

float only_number(const ov::Output<ov::Node>& value) {
  const auto* constant = ov::as_type<ov::op::v0::Constant>(value.get_node());
  return constant != nullptr && ov::shape_size(constant->get_shape()) == 1 ? constant->cast_vector<float>()[0] : 0;
}

// ONNX rounds with a conversion to integers and scales back with a product. TFLite and NNCF do both in one operation.
float rounding_step(const ov::Node& node) {
  if (const auto* rounding = ov::as_type<const ov::op::v0::FakeQuantize>(&node)) {
    return (only_number(node.input_value(4)) - only_number(node.input_value(3))) /
           static_cast<float>(rounding->get_levels() - 1);
  }
  const std::string_view type = node.get_type_name();
  if (type == "Identity" || type == "Transpose" || type == "Reshape") return rounding_step(*node.get_input_node_ptr(0));
  if (type != "Multiply") return 0;
  auto source = node.input_value(0);
  if (source.get_node()->get_type_name() == std::string_view("Subtract")) source = source.get_node()->input_value(0);
  const bool from_bytes =
      to_op(*source.get_node()) == Op::convert && source.get_node()->get_input_element_type(0).size() == 1;
  return from_bytes ? only_number(node.input_value(1)) : 0;
}

std::map<std::string, std::string> read_metadata(const ov::Model& model, const fs::path& file) {
  std::map<std::string, std::string> metadata;
  if (model.has_rt_info("framework")) {
    for (const auto& [key, value] : model.get_rt_info<ov::AnyMap>("framework")) {
      if (value.is<std::string>()) metadata[key] = value.as<std::string>();
    }
  }
  // Ultralytics puts the metadata of its OpenVINO exports beside them.
  if (const auto beside = file.parent_path() / "metadata.yaml"; file.extension() == ".xml" && fs::exists(beside)) {
    const YamlFile yaml(beside);
    for (auto& member : yaml.members(yaml.root())) {
      member.value.SetStyle(YAML::EmitterStyle::Flow);
      metadata[member.key] = member.value.IsScalar() ? member.value.Scalar() : YAML::Dump(member.value);
    }
  }
  metadata["format"] = lower_case(file.extension().string());
  return metadata;
}

}  // namespace

ElementType to_type(ov::element::Type type) {
  static const std::map<ov::element::Type, ElementType> types{
      {ov::element::f32, ElementType::f32}, {ov::element::f16, ElementType::f16}, {ov::element::u8, ElementType::u8},
      {ov::element::i8, ElementType::i8},   {ov::element::i16, ElementType::i16}, {ov::element::i32, ElementType::i32},
      {ov::element::i64, ElementType::i64},
  };
  return types.contains(type) ? types.at(type) : ElementType::other;
}

Shape to_shape(const ov::PartialShape& shape) {
  Shape result;
  if (shape.rank().is_dynamic()) return result;
  for (const auto& side : shape) result.push_back(side.is_static() ? side.get_length() : -1);
  return result;
}

std::string port_name(const ov::Output<const ov::Node>& port) {
  // A tensor that took over from a removed one has both names; the model's author chose the one without a path.
  std::string best;
  for (const auto& name : port.get_names()) {
    const auto rank = [](const std::string& text) {
      return std::tuple(text.empty(), text.starts_with('/'), std::isdigit(text[0]) != 0, text);
    };
    if (rank(name) < rank(best)) best = name;
  }
  if (best.empty()) best = port.get_node()->get_friendly_name();
  if (port.get_node()->get_input_size() == 0) return best;
  const auto& notes = port.get_node()->get_input_node_ptr(0)->get_rt_info();
  const auto suffix = notes.contains(name_suffix) ? notes.at(name_suffix).as<std::string>() : "";
  return best.ends_with(suffix) ? best : best + suffix;
}

void ReadModel::resize(Size wanted, const ov::Dimension& count) {
  size = wanted;
  const ov::Dimension pictures = batch == 0 ? count : batch;
  const ov::PartialShape planar{pictures, 3, wanted.height, wanted.width};
  std::vector<ov::PartialShape> shapes{channels_last ? ov::PartialShape{pictures, wanted.height, wanted.width, 3}
                                                     : planar};
  for (const Shape& stated : other_inputs) {
    auto& shape = shapes.emplace_back(following_picture(stated, 1, wanted));
    if (!stated.empty() && stated[0] < 0) shape[0] = pictures;
  }
  bool changed = false;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const auto& input = model->get_parameters()[i];
    changed = changed || input->get_partial_shape() != shapes[i];
    input->set_partial_shape(shapes[i]);
  }
  if (changed) model->validate_nodes_and_infer_types();
}

std::shared_ptr<ov::Model> read_as_is(ov::Core& core, const fs::path& file) {
  // Left to itself, Core offers a damaged file to every reader, and some of them print their complaints.
  const auto ending = lower_case(file.extension().string());
  const auto format = ending == ".xml" ? "ir" : ending.substr(1);
  if (!ov::frontend::FrontEndManager().load_by_framework(format)->supported(file.string())) {
    throw ConfigError(Fault::invalid_model, "cannot read {}: it is truncated, or is not a {} model", file.string(),
                      ending);
  }
  const auto mended = format == "onnx" ? mend_empty_constants(read_file(file, UINT32_MAX)) : "";
  auto model = mended.empty() ? core.read_model(file.string()) : core.read_model(mended, ov::Tensor());
  keep_slices(*model);
  return model;
}

ReadModel read_model(ov::Core& core, const fs::path& file, Size size) {
  ReadModel read{read_as_is(core, file)};
  if (read.model->inputs().empty()) throw ConfigError(Fault::invalid_model, "{} takes no input", file.string());
  adapt_inputs(read);
  const auto shape = to_shape(read.model->input(0).get_partial_shape());
  const auto type = read.model->input(0).get_element_type();
  if (shape.size() != 4 || (shape[1] != 3 && shape[3] != 3) || !(type.is_real() || type == ov::element::u8)) {
    throw ConfigError("{} takes {} {}, not a float or uint8 picture with one or three channels", file.string(),
                      type.get_type_name(), shape_text(shape));
  }
  read.batch = static_cast<int>(std::max<std::int64_t>(shape[0], 0));
  for (const auto& other : std::span(read.model->get_parameters()).subspan(1)) {
    read.other_inputs.push_back(to_shape(other->get_partial_shape()));
  }
  read.channels_last = shape[1] != 3;
  const auto height = static_cast<int>(shape[read.channels_last ? 1 : 2]);
  const auto width = static_cast<int>(shape[read.channels_last ? 2 : 3]);
  read.free_size = width < 0 || height < 0;
  read.resize({width < 0 ? size.width : width, height < 0 ? size.height : height});
  for (const auto& node : read.model->get_ordered_ops()) {
    for (const auto& value : node->outputs()) read.values.push_back(value);
  }
  return read;
}

Graph to_graph(const ReadModel& read, const fs::path& file) {
  Graph graph{.batch = read.batch,
              .input_size = read.size,
              .free_size = read.free_size,
              .unbatched = read.unbatched,
              .grey = read.grey,
              .metadata = read_metadata(*read.model, file)};
  std::map<ov::Output<ov::Node>, int> numbers;
  for (const auto& output : read.values) {
    const ov::Node& node = *output.get_node();
    Graph::Value value{to_op(node), {}, to_type(output.get_element_type()), to_shape(output.get_partial_shape())};
    for (const auto& input : node.input_values()) value.inputs.push_back(numbers.at(input));
    const auto* constant = ov::as_type<const ov::op::v0::Constant>(&node);
    if (constant != nullptr && value.shape.size() == 5 && output.get_element_type().is_real())
      value.numbers = distinct_numbers(value.shape, constant->cast_vector<float>());
    value.step = rounding_step(node);
    numbers[output] = static_cast<int>(graph.values.size());
    graph.values.push_back(std::move(value));
  }
  const ov::Model& model = *read.model;
  const auto add_port = [&](const ov::Output<const ov::Node>& port, const ov::Output<ov::Node>& value) {
    Shape& shape = graph.values[numbers.at(value)].shape;
    if (read.batch > 1 && !shape.empty() && shape[0] == read.batch) shape[0] = 1;
    return Graph::Port{port_name(port), numbers.at(value)};
  };
  graph.input = add_port(model.input(0), read.model->input(0));
  for (size_t i = 1; i < model.inputs().size(); ++i)
    graph.other_inputs.push_back(add_port(model.input(i), read.model->input(i)));
  for (size_t i = 0; i < model.get_output_size(); ++i) {
    graph.outputs.push_back(add_port(model.output(i), model.get_results()[i]->input_value(0)));
  }
  return graph;
}

}  // namespace fovea::openvino
