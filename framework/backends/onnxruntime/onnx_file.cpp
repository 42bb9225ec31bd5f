#include "framework/backends/onnxruntime/onnx_file.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "framework/backends/onnx_fields.hpp"
#include "framework/support/error.hpp"

namespace fovea::onnx {
namespace {

using namespace protobuf;
using Op = Graph::Op;

constexpr std::uintmax_t largest_file = std::uintmax_t{2} << 30U;  // Protobuf's limit
constexpr std::int64_t float32 = 1;

std::vector<std::string> texts(std::string_view message, int number) {
  std::vector<std::string> found;
  for (const auto& field : fields(message, number)) found.emplace_back(field.bytes);
  return found;
}

std::string_view operator_of(const Field& node) {
  return first(node.bytes, node_operator).bytes;
}

bool has_graph(const Field& node) {
  const auto op = operator_of(node);
  return op == "If" || op == "Loop" || op == "Scan" || op == "SequenceMap";
}

Op to_op(const Field& node) {
  static const std::map<std::string_view, Op> ops{{"Constant", Op::constant},
                                                  {"Concat", Op::concat},
                                                  {"Sigmoid", Op::sigmoid},
                                                  {"Exp", Op::exp},
                                                  {"Pow", Op::power},
                                                  {"Mul", Op::multiply},
                                                  {"Reshape", Op::reshape},
                                                  {"Expand", Op::reshape},
                                                  {"Cast", Op::convert},
                                                  {"Shape", Op::shape_of},
                                                  {"Conv", Op::weights},
                                                  {"ConvTranspose", Op::weights},
                                                  {"QLinearConv", Op::weights},
                                                  {"ConvInteger", Op::weights},
                                                  {"MatMul", Op::weights},
                                                  {"Gemm", Op::weights},
                                                  {"QLinearMatMul", Op::weights},
                                                  {"Softmax", Op::softmax},
                                                  {"LeakyRelu", Op::leaky_relu},
                                                  {"PRelu", Op::leaky_relu},
                                                  {"ReduceL2", Op::norm},
                                                  {"LpNormalization", Op::norm},
                                                  {"TopK", Op::top_k},
                                                  {"NonMaxSuppression", Op::nms},
                                                  {"RoiAlign", Op::roi_align}};
  if (has_graph(node) && node.bytes.contains("NonMaxSuppression")) return Op::nms;
  const auto found = ops.find(operator_of(node));
  return found == ops.end() ? Op::other : found->second;
}

Graph::Value to_constant(std::string_view tensor) {
  const auto type = static_cast<std::int64_t>(first(tensor, tensor_type).value);
  Graph::Value value{Op::constant, {}, to_type(type), integers(tensor, tensor_side)};
  if (value.shape.size() != 5 || (value.type != ElementType::f32 && value.type != ElementType::f16)) return value;
  auto numbers = floats(tensor, tensor_floats);
  const auto bytes = first(tensor, tensor_bytes).bytes;
  const auto size = static_cast<size_t>(type_size(value.type));
  for (size_t at = 0; at + size <= bytes.size(); at += size)
    numbers.push_back(load_element(reinterpret_cast<const std::byte*>(&bytes[at]), value.type));
  if (std::ssize(numbers) * type_size(value.type) == dense_tensor("", value.type, value.shape, nullptr).extent())
    value.numbers = distinct_numbers(value.shape, numbers);
  return value;
}

std::string input_field(const Input& input) {
  std::string sides;
  for (const auto side : input.shape)
    sides += bytes_field(shape_side, side < 0 ? "" : integer_field(side_length, side));
  const auto tensor = integer_field(type_element, input.type) + bytes_field(type_shape, sides);
  return bytes_field(
      graph_input, bytes_field(port_name_field, input.name) + bytes_field(port_type, bytes_field(type_tensor, tensor)));
}

std::string node_field(const char* op, const std::string& input, const std::string& output) {
  return bytes_field(
      graph_node, bytes_field(node_input, input) + bytes_field(node_output, output) + bytes_field(node_operator, op));
}

std::string output_field(const std::string& name) {
  return bytes_field(graph_output, bytes_field(port_name_field, name));
}

}  // namespace

ElementType to_type(std::int64_t number) {
  using enum ElementType;
  constexpr std::array types{other, f32, u8, i8, other, i16, i32, i64, other, u8, f16};
  return number >= 0 && number < std::ssize(types) ? types.at(number) : other;
}

OnnxFile::OnnxFile(const fs::path& path)
    : bytes_(read_file(path, largest_file)), graph_(first(bytes_, model_graph).bytes) {}

std::vector<Input> OnnxFile::inputs() const {
  std::set<std::string_view> constants;  // old files list them as inputs too
  for (const auto& each : fields(graph_, graph_constant)) constants.insert(first(each.bytes, tensor_name).bytes);
  std::vector<Input> inputs;
  for (const auto& port : fields(graph_, graph_input)) {
    const auto name = first(port.bytes, port_name_field).bytes;
    if (constants.contains(name)) continue;
    const auto tensor = first(first(port.bytes, port_type).bytes, type_tensor).bytes;
    inputs.push_back({std::string(name), static_cast<std::int64_t>(first(tensor, type_element).value)});
    for (const auto& side : fields(first(tensor, type_shape).bytes, shape_side)) {
      const auto length = static_cast<std::int64_t>(first(side.bytes, side_length).value);
      inputs.back().shape.push_back(length > 0 ? length : -1);
    }
  }
  return inputs;
}

std::vector<std::string> OnnxFile::outputs() const {
  std::vector<std::string> names;
  for (const auto& port : fields(graph_, graph_output)) names.emplace_back(first(port.bytes, port_name_field).bytes);
  return names;
}

std::vector<std::string> OnnxFile::values() const {
  std::vector<std::string> names;
  for (const auto& each : fields(graph_, graph_constant)) names.emplace_back(first(each.bytes, tensor_name).bytes);
  for (const auto& node : fields(graph_, graph_node))
    std::ranges::move(texts(node.bytes, node_output), std::back_inserter(names));
  return names;
}

// The shapes that the file notes for its values go too, since they hold only for its own inputs.
std::string OnnxFile::rebuilt(const std::vector<Input>& inputs, const std::string& nodes,
                              const std::vector<std::string>& outputs) const {
  std::string graph = nodes;
  for (const Input& input : inputs) graph += input_field(input);
  for (const auto& name : outputs) graph += output_field(name);
  for (const auto& field : fields(graph_)) {
    const bool replaced = field.number == graph_input &&
                          std::ranges::count(inputs, first(field.bytes, port_name_field).bytes, &Input::name) > 0;
    if (!replaced && field.number != graph_node && field.number != graph_output && field.number != graph_notes)
      graph += field.whole;
  }
  return changed(bytes_, model_graph, [&](std::string_view /*old*/) { return bytes_field(model_graph, graph); });
}

std::string OnnxFile::between(const std::vector<Input>& inputs, const std::vector<std::string>& outputs) const {
  std::set needed(outputs.begin(), outputs.end());
  auto nodes = fields(graph_, graph_node);
  std::ranges::reverse(nodes);
  for (auto& node : nodes) {
    if (std::ranges::none_of(texts(node.bytes, node_output), [&](const auto& name) { return needed.contains(name); })) {
      node.whole = {};
    } else if (has_graph(node)) {
      break;  // it may use any value before it
    } else {
      for (const auto& name : texts(node.bytes, node_input)) needed.insert(name);
    }
  }
  std::ranges::reverse(nodes);
  std::string kept;
  for (const auto& node : nodes) kept += node.whole;
  return rebuilt(inputs, kept, outputs);
}

std::string OnnxFile::showing_shapes(const std::vector<Input>& inputs) const {
  std::string nodes;
  std::vector<std::string> shapes;
  for (const auto& node : fields(graph_, graph_node)) {
    nodes += node.whole;
    const auto op = operator_of(node);
    if (has_graph(node) || op.contains("Sequence") || op == "Optional" || op == "Identity") continue;
    for (const auto& name : texts(node.bytes, node_output)) {
      if (!name.empty()) nodes += node_field("Shape", name, shapes.emplace_back(name + std::string(shape_mark)));
    }
  }
  return rebuilt(inputs, nodes, shapes);
}

void OnnxFile::add_operations(Graph& graph, const std::map<std::string, Shape>& shapes) const {
  std::map<std::string, int> numbers{{graph.input.name, graph.input.value}};
  for (const auto& port : graph.other_inputs) numbers[port.name] = port.value;
  const auto add = [&](const std::string& name, Graph::Value value) {
    numbers[name] = static_cast<int>(graph.values.size());
    graph.values.push_back(std::move(value));
  };
  for (const auto& each : fields(graph_, graph_constant))
    add(std::string(first(each.bytes, tensor_name).bytes), to_constant(each.bytes));
  for (const auto& node : fields(graph_, graph_node)) {
    Graph::Value value{to_op(node)};
    if (value.op == Op::constant)
      value = to_constant(first(first(node.bytes, node_attribute).bytes, attribute_tensor).bytes);
    for (const auto& name : texts(node.bytes, node_input)) {
      if (!name.empty() && numbers.contains(name)) value.inputs.push_back(numbers.at(name));
    }
    for (const auto& name : texts(node.bytes, node_output)) {
      if (shapes.contains(name)) value.shape = shapes.at(name);
      add(name, value);
      if (operator_of(node) == "Identity" && value.inputs.size() == 1) numbers[name] = value.inputs[0];
    }
  }
  for (Graph::Port& port : graph.outputs) {
    if (!numbers.contains(port.name)) continue;
    const Graph::Value stated = graph.values[std::exchange(port.value, numbers.at(port.name))];
    graph.values[port.value].type = stated.type;
    graph.values[port.value].shape = stated.shape;
  }
  graph.opaque = false;
}

void OnnxFile::add_metadata(Graph& graph) const {
  for (const auto& entry : fields(bytes_, model_metadata))
    graph.metadata.emplace(first(entry.bytes, entry_key).bytes, first(entry.bytes, entry_value).bytes);
}

std::string smallest_model() {
  const auto graph = node_field("Neg", "x", "y") + bytes_field(graph_name, "test") + input_field({"x", float32, {1}}) +
                     output_field("y");
  return integer_field(model_version, 8) + bytes_field(model_graph, graph) +
         bytes_field(model_opset, integer_field(opset_version, 13));
}

}  // namespace fovea::onnx
