#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "framework/model/graph.hpp"
#include "framework/model/recipe.hpp"
#include "framework/result/result.hpp"
#include "framework/support/error.hpp"

namespace fovea {

// Raw heads to run instead of a model's own outputs.
struct Cut {
  std::vector<Graph::Port> outputs;
  int largest_stride = 0;
  Settings recipe{recipe_keys()};  // the entries that differ for these outputs
};

// Which of a model's findings to keep.
struct Filter {
  float threshold = 0.4F;
  float iou = 0.45F;
  size_t max_objects = 1000;
  size_t top_k = 5;
  std::vector<int> classes;  // empty for all
  bool boxes_only = false;   // leave out points and masks

  [[nodiscard]] bool wants(int class_id) const { return classes.empty() || std::ranges::count(classes, class_id) > 0; }
};

// All that Fovea knows about one kind of model. A family has no state.
class Family {
 public:
  virtual ~Family() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  // The element that is tied to it, if any: "yolo" for foveayolo.
  [[nodiscard]] virtual std::string_view group() const { return {}; }
  [[nodiscard]] virtual FindingKind finds() const { return FindingKind::objects; }

  // Whether the graph shows that it belongs here. If no family or several say so, the user is asked.
  // A ConfigError counts as no.
  [[nodiscard]] virtual bool recognises(const Graph& /*graph*/) const { return false; }

  // Sets in `recipe` what the graph shows and, with the origin `assumed`, what is usual for the family: at least
  // input.order and input.fit. `stated` holds what files and the user say, and is laid over it afterwards.
  virtual void describe(const Graph& graph, const Settings& stated, Settings& recipe) const = 0;

  // The number of classes, without a background, if the shapes show it. The tensors have no data.
  // Throws ConfigError if they do not suit the family.
  [[nodiscard]] virtual std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const = 0;

  [[nodiscard]] virtual std::optional<Cut> cut(const Graph& /*graph*/) const { return std::nullopt; }

  // For a network in segments; see Step. Throws ConfigError unless the family knows what belongs between them.
  virtual void step(const Outputs& /*made*/, const Recipe& /*recipe*/, std::vector<Tensor>& wanted) const {
    throw ConfigError("the network needs {} from the CPU, which the family {} cannot make; name a `decoder` that can",
                      shapes_text(wanted), name());
  }

  // For the filter keys that the user has not set.
  [[nodiscard]] virtual Filter usual_filter(const Recipe& /*recipe*/) const { return {}; }

  // What passes the filter, in input pixels and without labels. Throws ConfigError if the shapes do not suit the
  // family. It is called from several threads at once.
  [[nodiscard]] virtual Findings decode(const Outputs& outputs, const Recipe& recipe, const Filter& filter) const = 0;
};

using Families = std::span<const Family* const>;

// What the library of a user's own decoder exports; never null. The number in its name changes with these headers'
// layout, so that a library that was built against others is refused.
extern "C" const Family* fovea_family_1();

}  // namespace fovea
