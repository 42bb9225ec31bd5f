// Finds a detector's last convolutions in its graph, by structure alone: names and weights play no part.
#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <vector>

#include "framework/model/family.hpp"

namespace fovea {

struct Head {
  int value;  // in the graph
  std::int64_t channels;
};

// What lies between the last convolutions and the outputs.
struct Tail {
  std::map<int, std::vector<Head>> heads;  // by stride, each in the order in which the graph joins them
  std::vector<int> values;                 // all that is computed from them

  [[nodiscard]] bool has(const Graph& graph, Graph::Op op) const;

  // Whether there are several strides, and `fits` accepts the heads of each.
  template <typename Fits>
  [[nodiscard]] bool each_level(const Fits& fits) const {
    for (const auto& [stride, level] : heads) {
      if (!fits(level)) return false;
    }
    return heads.size() > 1;
  }

  // A cut to the first heads of each stride, which give logits and are named after their `roles`.
  [[nodiscard]] Cut cut(std::initializer_list<const char*> roles) const;
};

// Walks back from the outputs that hold boxes, to the first grids that are not merely joined, reshaped or squashed.
Tail find_tail(const Graph& graph);

// For a graph whose outputs are raw heads already: a cut that keeps them, so that it can be resized and tuned.
std::optional<Cut> keep_raw_heads(const Graph& graph);

// For such a graph, sets `activation` by whether it applies the sigmoid itself.
void describe_activation(const Graph& graph, Settings& recipe);

}  // namespace fovea
