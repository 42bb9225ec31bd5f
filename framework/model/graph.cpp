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

std::vector<float> distinct_numbers(const Shape& shape, std::vector<float> numbers) {
  constexpr size_t most_numbers = 32;
  if (shape.size() != 5) return {};
  size_t inner = 1;
  for (int axis = 4; axis >= 0; --axis) {
    const auto side = static_cast<size_t>(shape[axis]);
    std::vector<float> first;
    bool repeats = true;
    for (size_t i = 0; i < numbers.size() && repeats; ++i) {
      const size_t index = i / inner % side;
      if (index == 0) first.push_back(numbers[i]);
      repeats = numbers[i] == numbers[i - (index * inner)];
    }
    if (repeats) {
      numbers = std::move(first);
    } else {
      inner *= side;
    }
  }
  return numbers.size() <= most_numbers ? numbers : std::vector<float>{};
}

}  // namespace fovea
