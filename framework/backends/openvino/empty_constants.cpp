// OpenVINO reads an ONNX constant without elements as a scalar. torchvision's detectors start loops from such
// constants, and give them when they find nothing, so that Mask R-CNN would not load and the others would repeat a
// stale box. The few fields that matter are read here, because linking Protobuf would slow every start.
#include <algorithm>
#include <set>

#include "framework/backends/openvino/reader.hpp"
#include "framework/support/error.hpp"

namespace fovea::openvino {
namespace {

// Field numbers in onnx.proto.
constexpr int model_graph = 7;
constexpr int graph_node = 1;
constexpr int graph_output = 12;
constexpr int port_name_field = 1;
constexpr int node_input = 1;
constexpr int node_output = 2;
constexpr int node_operator = 4;
constexpr int node_attribute = 5;
constexpr int attribute_name = 1;
constexpr int attribute_tensor = 5;
constexpr int attribute_graph = 6;
constexpr int attribute_type = 20;
constexpr int tensor_side = 1;
constexpr int tensor_type = 2;
constexpr int tensor_bytes = 9;

constexpr int deepest_graph = 16;

struct Field {
  int number;
  std::uint64_t value;     // of an integer
  std::string_view bytes;  // of a text or a message
  std::string_view whole;
};

std::uint64_t take_integer(std::string_view& rest) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(rest[0]);
    rest.remove_prefix(1);
    value |= std::uint64_t{byte & 127U} << shift;
    if (byte < 128) break;
  }
  return value;
}

// All of a message's, or those with this number.
std::vector<Field> fields(std::string_view rest, int number = 0) {
  std::vector<Field> found;
  while (!rest.empty()) {
    const auto start = rest;
    const auto tag = take_integer(rest);
    const auto kind = tag & 7U;
    const auto value = kind == 0 || kind == 2 ? take_integer(rest) : 0;
    const auto bytes = rest.substr(0, kind == 2 ? value : (kind == 1 ? 8 : (kind == 5 ? 4 : 0)));
    rest.remove_prefix(bytes.size());
    const Field field{static_cast<int>(tag >> 3U), value, bytes, start.substr(0, start.size() - rest.size())};
    if (number == 0 || field.number == number) found.push_back(field);
  }
  return found;
}

Field first(std::string_view message, int number) {
  const auto found = fields(message, number);
  return found.empty() ? Field{} : found[0];
}

std::string encoded(std::uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7U) bytes += static_cast<char>(value | 128U);
  return bytes + static_cast<char>(value);
}

std::string integer_field(int number, std::uint64_t value) {
  return encoded(number * 8UL) + encoded(value);
}

std::string bytes_field(int number, std::string_view bytes) {
  return (encoded((number * 8UL) + 2) + encoded(bytes.size())).append(bytes);
}

// `message` with what `change` makes of each field of this number.
template <typename Change>
std::string changed(std::string_view message, int number, const Change& change) {
  std::string result;
  for (const auto& field : fields(message))
    result += field.number == number ? change(field.bytes) : std::string(field.whole);
  return result;
}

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
