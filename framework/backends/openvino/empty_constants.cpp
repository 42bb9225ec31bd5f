// OpenVINO reads an ONNX constant without elements as a scalar. torchvision's detectors start loops from such
// constants, and give them when they find nothing, so that Mask R-CNN would not load and the others would repeat a
// stale box.
#include <algorithm>
#include <set>

#include "framework/backends/onnx_fields.hpp"
#include "framework/backends/openvino/reader.hpp"
#include "framework/support/error.hpp"

namespace fovea::openvino {
namespace {

using namespace onnx;
using namespace protobuf;

constexpr int deepest_graph = 16;

// A node whose `value` is a list of `count` numbers.
std::string node_with_value(const std::string& ports, const char* op, size_t count, std::uint64_t type,
                            std::string_view bytes) {
  const auto tensor =
      integer_field(tensor_side, count) + integer_field(tensor_type, type) + bytes_field(tensor_bytes, bytes);
  const auto attribute =
      bytes_field(attribute_name, "value") + bytes_field(attribute_tensor, tensor) + integer_field(attribute_type, 4);
  return bytes_field(graph_node, ports + bytes_field(node_operator, op) + bytes_field(node_attribute, attribute));
}

// ConstantOfShape, for a constant of float32 or int64 without elements; otherwise nothing.
std::string replacement(std::string_view node) {
  constexpr std::uint64_t float32 = 1;
  constexpr std::uint64_t int64 = 7;
  const auto tensor = first(first(node, node_attribute).bytes, attribute_tensor).bytes;
  const auto type = first(tensor, tensor_type).value;
  std::vector<std::uint64_t> sides;
  for (const auto& side : fields(tensor, tensor_side)) sides.push_back(side.value);
  if (std::ranges::count(sides, 0) == 0 || (type != float32 && type != int64)) return {};
  const std::string name(first(node, node_output).bytes);
  return node_with_value(bytes_field(node_output, name + "/shape"), "Constant", sides.size(), int64,
                         {reinterpret_cast<const char*>(sides.data()), sides.size() * 8}) +
         node_with_value(bytes_field(node_input, name + "/shape") + bytes_field(node_output, name), "ConstantOfShape",
                         1, type, std::string(type == int64 ? 8 : 4, '\0'));
}

// Other empty constants stand for absent inputs, which OpenVINO expects as they are.
std::string mended_graph(std::string_view graph, int depth) {
  if (depth > deepest_graph) throw ConfigError("the model has graphs nested over {} deep", deepest_graph);
  std::set<std::string_view> needed;
  for (const auto& port : fields(graph, graph_output)) needed.insert(first(port.bytes, port_name_field).bytes);
  for (const auto& node : fields(graph, graph_node)) {
    if (first(node.bytes, node_operator).bytes != "Loop") continue;
    for (const auto& input : fields(node.bytes, node_input)) needed.insert(input.bytes);
  }
  const auto mend_attribute = [&](std::string_view attribute) {
    return bytes_field(node_attribute, changed(attribute, attribute_graph, [&](std::string_view inner) {
                         return bytes_field(attribute_graph, mended_graph(inner, depth + 1));
                       }));
  };
  return changed(graph, graph_node, [&](std::string_view node) {
    const bool matters =
        first(node, node_operator).bytes == "Constant" && needed.contains(first(node, node_output).bytes);
    auto nodes = matters ? replacement(node) : "";
    return nodes.empty() ? bytes_field(graph_node, changed(node, node_attribute, mend_attribute)) : nodes;
  });
}

}  // namespace

std::string mend_empty_constants(std::string_view onnx) {
  const auto branches = [](const Field& node) {
    const auto op = first(node.bytes, node_operator).bytes;
    return op == "Loop" || op == "If";
  };
  if (std::ranges::none_of(fields(first(onnx, model_graph).bytes, graph_node), branches)) return {};
  auto mended = changed(onnx, model_graph,
                        [](std::string_view graph) { return bytes_field(model_graph, mended_graph(graph, 0)); });
  return mended == onnx ? "" : mended;
}

}  // namespace fovea::openvino
