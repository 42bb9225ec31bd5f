// DETR and its descendants, as Transformers exports them: logits [1, queries, K] and boxes [1, queries, 4], with centre
// and size as fractions of the input. Under a softmax the last of K is "no object"; under a sigmoid all are classes.
#include "framework/model/labels.hpp"
#include "framework/support/error.hpp"
#include "postprocess/families.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"

namespace fovea {
namespace {

struct DetrParts {
  Table box;
  Table logits;
};

// Hidden states may be among the outputs too.
std::optional<DetrParts> find_parts(const Outputs& outputs, bool by_name_only) {
  for (const auto& box : outputs.tensors) {
    for (const auto& logits : outputs.tensors) {
      if (box.rank() != 3 || logits.rank() != 3 || box.shape[2] != 4 || box.shape[1] != logits.shape[1]) continue;
      const bool by_name = box.is_named({"boxes"}) && logits.is_named({"logits"});
      const bool by_shape = !by_name_only && outputs.tensors.size() == 2 && logits.shape[2] != 4;
      if (by_name || by_shape) return DetrParts{{box, 2}, {logits, 2}};
    }
  }
  return std::nullopt;
}

class Detr final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "detr"; }

  // SSD has the same shapes, so only the names tell.
  [[nodiscard]] bool recognises(const Graph& graph) const override {
    return find_parts(graph.output_tensors(), true).has_value();
  }

  void describe(const Graph& graph, const Settings& stated, Settings& recipe) const override {
    const int fields = parts(graph.output_tensors()).logits.fields();
    const auto labels = std::ssize(read_labels(stated));
    if (labels == 0 && !stated.has("activation")) {
      throw ConfigError("its {} logits may or may not end with \"no object\"; set `labels` or `activation`", fields);
    }
    recipe.set("activation", labels == fields - 1 ? "softmax" : "sigmoid", from_graph);
    assume_imagenet_input(recipe, graph.free_size ? "aspect" : "stretch");
    if (graph.free_size) recipe.set("input.size", "1333x800", assumed);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    return common_class_count({parts(outputs).logits.fields() - (recipe.activation == Activation::softmax ? 1 : 0)});
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    const auto [boxes, logits] = parts(outputs);
    const Affine to_input = to_input_pixels(BoxUnits::fractions, outputs.input);
    const BoxOf box_of = [&, &table = boxes](int query) { return to_input(centred_box(table, query)); };
    found.keep_overlaps();
    // These models are trained and scored with each class of a query as a detection of its own.
    if (recipe.activation != Activation::softmax) return collect_each(logits, 0, recipe.activation, box_of, found);
    const Table classes = logits.slice(0, logits.fields() - 1);
    for (int query = 0; query < logits.cells(); ++query) {
      const auto [class_id, best] = classes.best(query);
      found.add(box_of(query), Softmax(logits, query)(best), class_id);
    }
  }

  [[nodiscard]] DetrParts parts(const Outputs& outputs) const {
    if (auto found = find_parts(outputs, false)) return *found;
    refuse_outputs(*this, outputs, "logits 1 x queries x classes and boxes 1 x queries x 4");
  }
};

}  // namespace

const Family& detr_family() {
  static const Detr family;
  return family;
}

}  // namespace fovea
