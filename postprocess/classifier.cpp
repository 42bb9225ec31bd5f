// Classifiers: one logit or probability for each class. The classes share a softmax, or with `multi_label` each has a
// sigmoid.
#include "postprocess/families.hpp"
#include "postprocess/parts/scores.hpp"
#include "postprocess/parts/ultralytics.hpp"
#include "postprocess/parts/vectors.hpp"

namespace fovea {
namespace {

using Op = Graph::Op;

class Classifier final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "classifier"; }
  [[nodiscard]] FindingKind finds() const override { return FindingKind::classes; }

  // Plain logits look like an embedding, unless they are as many as ImageNet's classes.
  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    const Tensor& output = only_vector(*this, outputs);
    const int classes = Table::row(output).fields();
    return graph.applies(output.name, Op::softmax) || ends_in_sigmoid(graph) || classes == 1000 || classes == 1001 ||
           output.is_named({"logit", "prob", "class", "score"});
  }

  void describe(const Graph& graph, const Settings& stated, Settings& recipe) const override {
    const auto outputs = graph.output_tensors();
    const Tensor& output = only_vector(*this, outputs);
    if (graph.meta("task") == "classify") {
      describe_ultralytics_labels(graph, recipe);
      recipe.set("input.order", "rgb", from_metadata);
      recipe.set("input.scale", "1/255", from_metadata);
      recipe.set("input.fit", "crop", from_metadata);
    } else {
      assume_imagenet_input(recipe, "crop");
      if (!stated.has("input.fit")) assume(recipe, {{"input.crop", "0.875"}});
      if (graph.free_size) assume(recipe, {{"input.size", "224"}});
    }
    const bool each_alone = stated.text("multi_label") == "true" || stated.text("activation") == "sigmoid" ||
                            ends_in_sigmoid(graph) || Table::row(output).fields() == 1;
    recipe.set("multi_label", each_alone ? "true" : "false", from_graph);
    const bool squashed = graph.applies(output.name, Op::softmax) || ends_in_sigmoid(graph);
    recipe.set("activation", squashed ? "none" : (each_alone ? "sigmoid" : "softmax"), squashed ? from_graph : assumed);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    return Table::row(only_vector(*this, outputs)).after(recipe.first_class).fields();
  }

  [[nodiscard]] Filter usual_filter(const Recipe& recipe) const override {
    return recipe.multi_label ? Filter{.threshold = 0.5, .top_k = 1000} : Filter{.threshold = 0};
  }

  [[nodiscard]] Findings decode(const Outputs& outputs, const Recipe& recipe, const Filter& filter) const override {
    const Table values = Table::row(only_vector(*this, outputs));
    std::vector<std::pair<float, int>> ranked;  // negated, so that of two equal classes the first comes first
    ranked.reserve(values.fields());
    for (int class_id = recipe.first_class; class_id < values.fields(); ++class_id) {
      const float value = values.at(0, class_id);
      if (std::isfinite(value) && filter.wants(class_id)) ranked.emplace_back(-value, class_id);
    }
    const auto best = std::span(ranked).first(std::min(filter.top_k, ranked.size()));
    std::ranges::partial_sort(ranked, ranked.begin() + std::ssize(best));

    const Softmax softmax(values, 0);
    const Scores scores(recipe.activation, filter.threshold);
    Findings found;
    for (const auto& [value, class_id] : best) {
      const float score = recipe.activation == Activation::softmax ? softmax(-value) : scores(-value);
      if (score >= filter.threshold) found.classes.push_back({class_id, score});
    }
    return found;
  }

 private:
  // SiLU and squeeze-and-excitation have sigmoids too, but before a product.
  static bool ends_in_sigmoid(const Graph& graph) {
    const auto* squashed = graph.applied(graph.outputs[0].name, Op::sigmoid);
    return squashed != nullptr && Tensor{.shape = squashed->shape}.is_vector() &&
           !graph.applies(graph.outputs[0].name, Op::norm) &&
           Table::row({.shape = squashed->shape}).fields() == Table::row(graph.tensor(graph.outputs[0])).fields();
  }
};

}  // namespace

const Family& classifier_family() {
  static const Classifier family;
  return family;
}

}  // namespace fovea
