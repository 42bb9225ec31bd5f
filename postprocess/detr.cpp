// DETR and its descendants, as Transformers exports them: logits [1, queries, K] and boxes [1, queries, 4], with centre
// and size as fractions of the input. Under a softmax the last of K is "no object"; under a sigmoid all are classes.
#include "framework/model/labels.hpp"
#include "framework/support/error.hpp"
#include "postprocess/boxes.hpp"
#include "postprocess/families.hpp"
#include "postprocess/grids.hpp"

namespace fovea {
namespace {

struct Parts {
  Table box;
  Table logits;
};

bool is_named(const Tensor& tensor, const char* word) {
  return tensor.name.find(word) != std::string::npos;
}

// Hidden states may be among the outputs too.
std::optional<Parts> find_parts(const Outputs& outputs, bool by_name_only) {
  for (const auto& box : outputs.tensors) {
    for (const auto& logits : outputs.tensors) {
      if (box.rank() != 3 || logits.rank() != 3 || box.shape[2] != 4 || box.shape[1] != logits.shape[1]) continue;
      const bool by_name = is_named(box, "boxes") && is_named(logits, "logits");
      const bool by_shape = !by_name_only && outputs.tensors.size() == 2 && logits.shape[2] != 4;
      if (by_name || by_shape) return Parts{{box, 2}, {logits, 2}};
    }
  }
  return std::nullopt;
}

class Detr final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "detr"; }
  [[nodiscard]] std::string_view group() const override { return "detr"; }
  [[nodiscard]] bool repeats_objects() const override { return false; }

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
    recipe.set("input.order", "rgb", assumed);
    recipe.set("input.scale", "1/255", assumed);
    recipe.set("input.mean", "0.485,0.456,0.406", assumed);
    recipe.set("input.std", "0.229,0.224,0.225", assumed);
    recipe.set("input.fit", graph.free_size ? "aspect" : "stretch", assumed);
    if (graph.free_size) recipe.set("input.size", "1333x800", assumed);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    return common_class_count({parts(outputs).logits.fields() - (recipe.activation == Activation::softmax ? 1 : 0)});
  }

  [[nodiscard]] std::vector<Object> decode(const Outputs& outputs, const Recipe& recipe,
                                           float threshold) const override {
    std::vector<Object> objects;
    const auto [boxes, logits] = parts(outputs);
    const Affine to_input = to_input_pixels(BoxUnits::fractions, outputs.input);
    if (recipe.activation == Activation::softmax) {
      for (int query = 0; query < logits.cells(); ++query) {
        const auto [class_id, best] = logits.slice(0, logits.fields() - 1).best(query);
        float total = 0;
        for (int field = 0; field < logits.fields(); ++field) total += std::exp(logits.at(query, field) - best);
        add_box(to_input(centred_box(boxes, query)), 1 / total, class_id, threshold, objects);
      }
      return objects;
    }
    // These models are trained and scored with each class of a query as a detection of its own.
    const Scores scores(recipe.activation, threshold);
    for (const int query : logits.cells_reaching(scores.bar())) {
      const Box box = to_input(centred_box(boxes, query));
      for (int class_id = 0; class_id < logits.fields(); ++class_id) {
        if (const float value = logits.at(query, class_id); value >= scores.bar()) {
          add_box(box, scores(value), class_id, threshold, objects);
        }
      }
    }
    return objects;
  }

 private:
  [[nodiscard]] Parts parts(const Outputs& outputs) const {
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
