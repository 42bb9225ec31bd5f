// YOLOv2 and v3, as raw heads. Each cell has, for each anchor, a box t, objectness and classes:
// centre = (sigmoid(t) + cell) * stride, size = exp(t) * anchor. The anchors of v2 are in cells and its classes share a
// softmax; those of v3 are in pixels and each class has a sigmoid.
#include "postprocess/families.hpp"
#include "postprocess/parts/anchor_grids.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"

namespace fovea {
namespace {

class Darknet final : public BoxFamily {
 public:
  explicit Darknet(bool second) : second_(second) {}

  [[nodiscard]] std::string_view name() const override { return second_ ? "yolov2" : "yolov3"; }
  [[nodiscard]] std::string_view group() const override { return "yolo"; }

  // Early YOLOv5 and YOLOv7-tiny have leaky ReLUs and the heads of v3 too, so then the user is asked.
  // The same goes for a compiled file, which shows no operations.
  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    const auto grids = find_anchor_grids(outputs, second_ ? 5 : 3);
    return !grids.empty() && grids.back().stride == 32 && (outputs.tensors.size() == 1) == second_ &&
           (graph.has(Graph::Op::leaky_relu) || graph.opaque);
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    assume(recipe, {{"input.order", "rgb"},
                    {"input.scale", "1/255"},
                    {"input.fit", "letterbox"},
                    {"input.pad", "127.5"},
                    {"activation", second_ ? "softmax" : "sigmoid"}});
    const auto outputs = graph.output_tensors();
    if (second_) {
      const auto grids = find_anchor_grids(outputs, 5);
      const bool is_vocs = !grids.empty() && count_classes_of(grids) == 20;
      assume(recipe, {{"anchors",
                       is_vocs ? "1.08,1.19,3.42,4.41,6.63,11.38,9.42,5.11,16.62,10.52"
                               : "0.57273,0.677385,1.87446,2.06253,3.33843,5.47434,7.88282,3.52778,9.77052,9.16828"}});
    } else {
      assume(recipe,
             {{"anchors", outputs.tensors.size() == 2 ? "10,14,23,27,37,58,81,82,135,169,344,319" : coco_anchors}});
    }
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    return count_classes_of(anchor_grids(*this, outputs, recipe));
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    const Scores squash(recipe.activation != Activation::none, 0.5);
    for (const auto& grid : anchor_grids(*this, outputs, recipe)) {
      const auto parts = split_with_objectness(grid.table);
      const auto stride = static_cast<float>(grid.stride);
      const float unit = second_ ? stride : 1;
      const auto box_of = [&](int cell) {
        const auto [x, y] = cell_position(parts.box, cell);
        const auto t = [&](int field) { return parts.box.at(cell, field); };
        return Box::centred((squash(t(0)) + x) * stride, (squash(t(1)) + y) * stride,
                            std::exp(t(2)) * grid.width * unit, std::exp(t(3)) * grid.height * unit);
      };
      collect_best(&parts.objectness, parts.classes, recipe.activation, box_of, found);
    }
  }

  bool second_;
};

}  // namespace

const Family& yolov2_family() {
  static const Darknet family(true);
  return family;
}

const Family& yolov3_family() {
  static const Darknet family(false);
  return family;
}

}  // namespace fovea
