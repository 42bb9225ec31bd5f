#include "framework/model/graph.hpp"

#include <algorithm>

namespace fovea {

bool Graph::has(Op op) const {
  return std::ranges::count(values, op, &Value::op) > 0;
}

const Graph::Value* Graph::applied(const std::string& output, Op op) const {
  std::vector<int> pending;
  for (const auto& port : outputs) {
    if (port.name == output) pending.push_back(port.value);
  }
  std::vector<bool> seen(values.size());
  for (size_t next = 0; next < pending.size(); ++next) {
    const Value& value = values[pending[next]];
    if (value.op == op) return &value;
    if (value.op == Op::weights || value.op == Op::shape_of) continue;
    for (const int input : value.inputs) {
      if (!seen[input]) pending.push_back(input);
      seen[input] = true;
    }
  }
  return nullptr;
}

}  // namespace fovea
