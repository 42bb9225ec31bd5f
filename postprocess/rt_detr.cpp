// RT-DETR, D-FINE and DEIM with their postprocess inside. Reads their authors' list of labels, boxes and scores, and
// Ultralytics' [1, queries, 6] or [1, queries, 4 + classes], which starts with centre and size as fractions of the
// input. Exports from Transformers are of the family detr.
#include "postprocess/families.hpp"
#include "postprocess/parts/box_list.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/ultralytics.hpp"

#include "framework/model/recognise.hpp"

namespace fovea {
namespace {

using Op = Graph::Op;

class RtDetr final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "rt-detr"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    if (const auto list = BoxList::find(outputs)) {
      return !graph.has(Op::nms) && graph.applies(list->scores->name, Op::top_k) &&
             graph.applies(list->scores->name, Op::sigmoid) && graph.has(Op::softmax);
    }
    return find_joined(outputs).tensor != nullptr && is_ultralytics_detr(graph);
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    const auto outputs = graph.output_tensors();
    assume(recipe, {{"input.order", "rgb"}, {"input.scale", "1/255"}});
    if (const auto list = BoxList::find(outputs)) {
      const auto* all_scores = graph.applied(list->scores->name, Op::sigmoid);
      if (all_scores != nullptr && !all_scores->shape.empty()) assume_coco_labels(all_scores->shape.back(), recipe);
    } else {
      describe_ultralytics(graph, recipe);
      // Six fields are a score and a class if the graph picks them, and otherwise the scores of two classes.
      const bool picks =
          graph.applies(graph.outputs[0].name, Op::top_k) && graph.applies(graph.outputs[0].name, Op::convert);
      recipe.set("multi_label", rows(outputs).fields() == 6 && picks ? "false" : "true", from_graph);
      assume(recipe, {{"boxes", "fractions"}});
    }
    assume(recipe, {{"input.fit", "stretch"}});
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    if (BoxList::find(outputs)) return std::nullopt;
    const int classes = rows(outputs).after(4).fields();
    return recipe.multi_label ? std::optional(classes) : std::nullopt;
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    if (const auto list = BoxList::find(outputs)) return list->collect(outputs.input, recipe.boxes, found);
    const Table table = rows(outputs);
    const Affine to_input = to_input_pixels(recipe.boxes, outputs.input);
    const BoxOf box_of = [&](int query) { return to_input(centred_box(table, query)); };
    found.keep_overlaps();
    recipe.multi_label ? collect_each(table.after(4), 0, Activation::none, box_of, found)
                       : collect_picked(table, box_of, found);
  }

  [[nodiscard]] Table rows(const Outputs& outputs) const {
    const Tensor* tensor = find_joined(outputs).tensor;
    if (tensor == nullptr)
      refuse_outputs(*this, outputs, "a list of labels, boxes and scores, or 1 x queries x fields");
    return {*tensor, 2};
  }
};

}  // namespace

const Family& rt_detr_family() {
  static const RtDetr family;
  return family;
}

}  // namespace fovea
