#include "postprocess/parts/heads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "postprocess/parts/grids.hpp"

namespace fovea {

bool Tail::has(const Graph& graph, Graph::Op op) const {
  return std::ranges::any_of(values, [&](int value) { return graph.values[value].op == op; });
}

Cut Tail::cut(std::initializer_list<const char*> roles) const {
  Cut cut;
  for (const auto& [stride, level] : heads) {
    auto head = level.begin();
    for (const char* role : roles) cut.outputs.push_back({fmt::format("{}/{}", role, stride), head++->value});
    cut.largest_stride = stride;
  }
  cut.recipe.set("activation", "sigmoid", from_graph);
  return cut;
}

Tail find_tail(const Graph& graph) {
  using Op = Graph::Op;
  // Beside a joined output, a grid holds mask prototypes.
  const auto is_joined = [&](const Graph::Port& port) { return graph.values[port.value].shape.size() == 3; };
  const bool has_joined = std::ranges::any_of(graph.outputs, is_joined);
  std::vector<int> pending;
  for (const auto& port : std::views::reverse(graph.outputs)) {
    if (!has_joined || is_joined(port)) pending.push_back(port.value);
  }
  Tail tail;
  std::vector<bool> seen(graph.values.size());
  while (!pending.empty()) {
    const int id = pending.back();
    pending.pop_back();
    const auto& value = graph.values[id];
    if (seen[id] || value.op == Op::constant || value.op == Op::shape_of) continue;
    seen[id] = true;
    const int stride = value.shape.size() == 4 ? grid_stride(value.shape[2], value.shape[3], graph.input_size) : 0;
    if (stride > 0 && value.op != Op::concat && value.op != Op::sigmoid && value.op != Op::reshape) {
      tail.heads[stride].push_back({id, value.shape[1]});
    } else {
      tail.values.push_back(id);
      pending.insert(pending.end(), value.inputs.rbegin(), value.inputs.rend());
    }
  }
  return tail;
}

std::optional<Cut> keep_raw_heads(const Graph& graph) {
  const auto outputs = graph.output_tensors();
  const auto levels = find_levels(outputs);
  if (levels.empty()) return std::nullopt;
  return Cut{graph.outputs, levels.back().stride};
}

void describe_activation(const Graph& graph, Settings& recipe) {
  const auto is_raw = [&](const Graph::Port& port) { return graph.values[port.value].shape.size() >= 4; };
  if (!std::ranges::all_of(graph.outputs, is_raw)) return;
  recipe.set("activation", find_tail(graph).has(graph, Graph::Op::sigmoid) ? "none" : "sigmoid", from_graph);
}

}  // namespace fovea
