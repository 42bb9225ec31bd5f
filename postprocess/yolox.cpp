// YOLOX. A cell gives box offsets t, objectness and classes: centre = (t + cell) * stride, size = exp(t) * stride.
// Reads the joined [1, cells, 5 + classes], and raw heads with one or three tensors for each stride.
#include "postprocess/boxes.hpp"
#include "postprocess/families.hpp"
#include "postprocess/grids.hpp"
#include "postprocess/heads.hpp"

namespace fovea {
namespace {

ObjectnessParts find_parts(Level level) {
  if (level.grids.size() == 1) return split_with_objectness(level.grids[0].table);
  return {level.take("boxes", {"box", "reg"}, [](int fields) { return fields == 4; }),
          level.take("objectness", {"obj"}, [](int fields) { return fields == 1; }),
          level.take("classes", {"class", "cls"}, [](int /*fields*/) { return true; })};
}

Box offset_box(const Table& box, int cell, int index_in_grid, int columns, int stride) {
  const auto scale = static_cast<float>(stride);
  const int row = index_in_grid / columns;
  return Box::centred((box.at(cell, 0) + static_cast<float>(index_in_grid % columns)) * scale,
                      (box.at(cell, 1) + static_cast<float>(row)) * scale, std::exp(box.at(cell, 2)) * scale,
                      std::exp(box.at(cell, 3)) * scale);
}

// A joined output lists the cells of each stride in turn.
Box joined_offset_box(const Table& box, int cell, const std::vector<int>& strides, Size input) {
  int index = cell;
  for (const int stride : strides) {
    const int cells = input.width / stride * (input.height / stride);
    if (index < cells) return offset_box(box, cell, index, input.width / stride, stride);
    index -= cells;
  }
  return {};
}

bool has_yolox_heads(const Tail& tail) {
  return tail.each_level(
      [](const auto& heads) { return heads.size() == 3 && heads[0].channels == 4 && heads[1].channels == 1; });
}

class Yolox final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "yolox"; }
  [[nodiscard]] std::string_view group() const override { return "yolo"; }

  // The shape alone is not enough: YOLOv6 gives the same one, with other contents.
  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    return has_yolox_heads(find_tail(graph)) && (joined(outputs) || !find_levels(outputs).empty());
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    recipe.set("input.order", "bgr", assumed);
    recipe.set("input.scale", "1", assumed);
    recipe.set("input.fit", "letterbox", assumed);
    recipe.set("input.align", "top-left", assumed);
    recipe.set("input.pad", "114", assumed);
    const Tail tail = find_tail(graph);
    recipe.set("boxes", tail.has(graph, Graph::Op::exp) ? "pixels" : "offsets",
               has_yolox_heads(tail) ? from_graph : assumed);
    describe_activation(graph, recipe);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& /*recipe*/) const override {
    if (const auto table = joined(outputs)) return table->fields() - 5;
    std::vector<int> counts;
    for (const auto& level : levels(outputs)) counts.push_back(find_parts(level).classes.fields());
    return common_class_count(counts);
  }

  [[nodiscard]] std::optional<Cut> cut(const Graph& graph) const override {
    if (auto kept = keep_raw_heads(graph)) return kept;
    const Tail tail = find_tail(graph);
    return has_yolox_heads(tail) ? std::optional(tail.cut({"box", "objectness", "classes"})) : std::nullopt;
  }

  [[nodiscard]] std::vector<Object> decode(const Outputs& outputs, const Recipe& recipe,
                                           float threshold) const override {
    std::vector<Object> objects;
    if (const auto table = joined(outputs)) {
      if (recipe.boxes != BoxUnits::offsets) {
        return decode_with_objectness(*table, to_input_pixels(recipe.boxes, outputs.input), threshold);
      }
      const auto parts = split_with_objectness(*table);
      const auto strides = strides_for(table->cells(), outputs.input);
      collect_boxes(
          &parts.objectness, parts.classes, {Activation::none, threshold},
          [&](int cell) { return joined_offset_box(parts.box, cell, strides, outputs.input); }, objects);
      return objects;
    }
    for (const auto& level : levels(outputs)) {
      const auto parts = find_parts(level);
      collect_boxes(
          &parts.objectness, parts.classes, {recipe.activation, threshold},
          [&](int cell) { return offset_box(parts.box, cell, cell, parts.box.columns(), level.stride); }, objects);
    }
    return objects;
  }

 private:
  static std::optional<Table> joined(const Outputs& outputs) {
    const Tensor* tensor = find_joined(outputs).tensor;
    if (tensor == nullptr || tensor->shape[2] < 6 || strides_for(tensor->shape[1], outputs.input).empty()) return {};
    return Table(*tensor, 2);
  }

  [[nodiscard]] std::vector<Level> levels(const Outputs& outputs) const {
    auto found = find_levels(outputs);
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
