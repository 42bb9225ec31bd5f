// YOLOX. A cell gives box offsets t, objectness and classes: centre = (t + cell) * stride, size = exp(t) * stride.
// Reads the joined [1, cells, 5 + classes], and raw heads with one or three tensors for each stride.
#include "postprocess/families.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"
#include "postprocess/parts/heads.hpp"

namespace fovea {
namespace {

ObjectnessParts yolox_parts(Level level) {
  if (level.grids.size() == 1) return split_with_objectness(level.grids[0].table);
  return {level.take("boxes", {"box", "reg"}, [](int fields) { return fields == 4; }),
          level.take("objectness", {"obj"}, [](int fields) { return fields == 1; }),
          level.take("classes", {"class", "cls"}, [](int /*fields*/) { return true; })};
}

// FCOS has such heads too, up to a stride of 128.
bool has_yolox_heads(const Tail& tail) {
  return !tail.heads.contains(128) && tail.each_level([](const auto& heads) {
    return heads.size() == 3 && heads[0].channels == 4 && heads[1].channels == 1;
  });
}

class Yolox final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "yolox"; }
  [[nodiscard]] std::string_view group() const override { return "yolo"; }

  // The shape alone is not enough: YOLOv6 gives the same one, with other contents.
  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    return has_yolox_heads(find_tail(graph)) && (joined(outputs) || !find_levels(outputs).empty());
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    assume(recipe, {{"input.order", "bgr"},
                    {"input.scale", "1"},
                    {"input.fit", "letterbox"},
                    {"input.align", "top-left"},
                    {"input.pad", "114"}});
    const Tail tail = find_tail(graph);
    recipe.set("boxes", tail.has(graph, Graph::Op::exp) ? "pixels" : "offsets",
               has_yolox_heads(tail) ? from_graph : assumed);
    describe_activation(graph, recipe);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& /*recipe*/) const override {
    std::vector<int> counts;
    for (const auto& level : levels(outputs)) counts.push_back(yolox_parts(level).classes.fields());
    return common_class_count(counts);
  }

  [[nodiscard]] std::optional<Cut> cut(const Graph& graph) const override {
    if (auto kept = keep_raw_heads(graph)) return kept;
    const Tail tail = find_tail(graph);
    return has_yolox_heads(tail) ? std::optional(tail.cut({"box", "objectness", "classes"})) : std::nullopt;
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    if (const auto table = joined(outputs); table && recipe.boxes != BoxUnits::offsets) {
      return collect_with_objectness(*table, to_input_pixels(recipe.boxes, outputs.input), found);
    }
    for (const auto& level : levels(outputs)) {
      const auto parts = yolox_parts(level);
      collect_best(
          &parts.objectness, parts.classes, recipe.activation,
          [&](int cell) { return offset_box(parts.box, cell, level.stride); }, found);
    }
  }

  static std::optional<Table> joined(const Outputs& outputs) {
    const Tensor* tensor = find_joined(outputs).tensor;
    if (tensor == nullptr || tensor->shape[2] < 6 || strides_for(tensor->shape[1], outputs.input).empty()) return {};
    return Table(*tensor, 2);
  }

  [[nodiscard]] std::vector<Level> levels(const Outputs& outputs) const {
    const auto table = joined(outputs);
    auto found = table ? split_joined(outputs, strides_for(table->cells(), outputs.input)) : find_levels(outputs);
    if (found.empty()) refuse_outputs(*this, outputs, "1 x cells x (5 + classes), or raw heads");
    return found;
  }
};

}  // namespace

const Family& yolox_family() {
  static const Yolox family;
  return family;
}

}  // namespace fovea
