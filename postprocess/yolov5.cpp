// YOLOv5 and v7. Each cell has, for each anchor, a box p, objectness and classes, all through a sigmoid:
// centre = (2p - 0.5 + cell) * stride, size = (2p)^2 * anchor.
// Reads the decoded [1, 3 * cells, 5 + classes], with or without mask weights, and raw heads.
#include <fmt/ranges.h>

#include <algorithm>

#include "postprocess/families.hpp"
#include "postprocess/parts/anchor_grids.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"
#include "postprocess/parts/heads.hpp"
#include "postprocess/parts/ultralytics.hpp"

namespace fovea {
namespace {

constexpr int usual_anchors = 3;  // for each stride

const std::vector<float>& constant_behind(const Graph& graph, int value) {
  while (graph.values[value].op == Graph::Op::convert || graph.values[value].op == Graph::Op::reshape) {
    value = graph.values[value].inputs[0];
  }
  return graph.values[value].numbers;
}

// Training fits anchors to the data, so they are read from where the graph multiplies the squared sizes by them.
std::vector<float> find_anchors(const Graph& graph, const Tail& tail) {
  std::map<int, std::vector<float>> by_stride;
  for (const int id : tail.values) {
    const auto& product = graph.values[id];
    if (product.op != Graph::Op::multiply || product.shape.size() != 5) continue;
    const auto& square = graph.values[product.inputs[0]];
    auto sides = constant_behind(graph, product.inputs[1]);
    if (square.op != Graph::Op::power || std::ssize(sides) != 2 * product.shape[1]) continue;
    // YOLOv7 moves the doubling of p into the anchors.
    const bool doubled = graph.values[square.inputs[0]].op == Graph::Op::multiply;
    for (float& side : sides) side /= doubled ? 1 : 4;
    by_stride[grid_stride(product.shape[2], product.shape[3], graph.input_size)] = sides;
  }
  std::vector<float> anchors;
  for (const auto& [stride, sides] : by_stride) anchors.insert(anchors.end(), sides.begin(), sides.end());
  return by_stride.size() == tail.heads.size() ? anchors : std::vector<float>{};
}

bool has_one_head_a_stride(const Tail& tail) {
  return tail.each_level([](const auto& heads) { return heads.size() == 1; });
}

class Yolov5 final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "yolov5"; }
  [[nodiscard]] std::string_view group() const override { return "yolo"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    if (const auto table = joined(outputs)) {
      return table->cells() % usual_anchors == 0 && !strides_for(table->cells() / usual_anchors, outputs.input).empty();
    }
    return !find_anchor_grids(outputs, usual_anchors).empty() && has_one_head_a_stride(find_tail(graph));
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    describe_ultralytics(graph, recipe);
    describe_activation(graph, recipe);
    const auto outputs = graph.output_tensors();
    if (const auto anchors = find_anchors(graph, find_tail(graph)); !anchors.empty()) {
      recipe.set("anchors", fmt::to_string(fmt::join(anchors, ",")), from_graph);
    } else if (outputs.tensors.size() == 3 && !joined(outputs)) {
      recipe.set("anchors", coco_anchors, assumed);
    }
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    if (const auto table = joined(outputs)) return table->fields() - 5;
    return count_classes_of(anchor_grids(*this, outputs, recipe));
  }

  [[nodiscard]] std::optional<Cut> cut(const Graph& graph) const override {
    if (auto kept = keep_raw_heads(graph)) return kept;
    const Tail tail = find_tail(graph);
    const auto outputs = graph.output_tensors();
    const bool anchors_known = !joined(outputs) || !find_anchors(graph, tail).empty();
    if (!has_one_head_a_stride(tail) || !anchors_known || find_joined(outputs).prototypes) return std::nullopt;
    return tail.cut({"head"});
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    if (const auto table = joined(outputs)) {
      const Joined whole = find_joined(outputs);
      found.detail_with(ultralytics_details({*whole.tensor, 2}, whole.prototypes, recipe, outputs.input));
      return collect_with_objectness(*table, to_input_pixels(recipe.boxes, outputs.input), found);
    }
    const Scores squash(recipe.activation, 0.5);
    for (const auto& grid : anchor_grids(*this, outputs, recipe)) {
      const auto parts = split_with_objectness(grid.table);
      const auto stride = static_cast<float>(grid.stride);
      const auto box_of = [&](int cell) {
        const auto twice = [&](int field) { return 2 * squash(parts.box.at(cell, field)); };
        const auto [x, y] = cell_position(parts.box, cell, -0.5);
        return Box::centred((twice(0) + x) * stride, (twice(1) + y) * stride, twice(2) * twice(2) * grid.width,
                            twice(3) * twice(3) * grid.height);
      };
      collect_best(&parts.objectness, parts.classes, recipe.activation, box_of, found);
    }
  }

  static std::optional<Table> joined(const Outputs& outputs) {
    const Joined whole = find_joined(outputs);
    const Tensor* tensor = whole.tensor;
    const int mask_fields = whole.mask_fields();
    if (tensor == nullptr || tensor->shape[2] - mask_fields < 6 || tensor->shape[1] < tensor->shape[2]) return {};
    return Table(*tensor, 2).slice(0, static_cast<int>(tensor->shape[2]) - mask_fields);
  }
};

}  // namespace

const Family& yolov5_family() {
  static const Yolov5 family;
  return family;
}

}  // namespace fovea
