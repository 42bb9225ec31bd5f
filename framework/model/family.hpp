#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "framework/model/graph.hpp"
#include "framework/model/recipe.hpp"
#include "framework/result/result.hpp"

namespace fovea {

// Raw heads to run instead of a model's own outputs.
struct Cut {
  std::vector<Graph::Port> outputs;
  int largest_stride = 0;
  Settings recipe{recipe_keys()};  // the entries that differ for these outputs
};

// All that Fovea knows about one kind of model. A family has no state.
class Family {
 public:
  virtual ~Family() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  // The element that is tied to it: "yolo" for foveayolo.
  [[nodiscard]] virtual std::string_view group() const = 0;

  // Whether the graph shows that it belongs here. If no family or several say so, the user is asked.
  [[nodiscard]] virtual bool recognises(const Graph& graph) const = 0;

  // Sets in `recipe` what the graph shows and, with the origin `assumed`, what is usual for the family: at least
  // input.order and input.fit. `stated` holds what files and the user say, and is laid over it afterwards.
  virtual void describe(const Graph& graph, const Settings& stated, Settings& recipe) const = 0;

  // The number of classes, if the shapes show it. Throws ConfigError if they do not suit the family.
  [[nodiscard]] virtual std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const = 0;

  [[nodiscard]] virtual std::optional<Cut> cut(const Graph& /*graph*/) const { return std::nullopt; }

  // Every box that scores at least `threshold`, in input pixels and without labels.
  [[nodiscard]] virtual std::vector<Object> decode(const Outputs& outputs, const Recipe& recipe,
                                                   float threshold) const = 0;

  // Whether one object gets several boxes, so that the weaker must be suppressed.
  [[nodiscard]] virtual bool repeats_objects() const { return true; }
};

using Families = std::span<const Family* const>;

}  // namespace fovea
