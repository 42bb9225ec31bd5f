// Detectors that pick their own boxes: YOLOv10, YOLO26, and exports with NMS inside.
// Reads [1, boxes, 6]: left, top, right, bottom, score and class. Mask weights or keypoints may follow.

#include "postprocess/families.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"
#include "postprocess/parts/ultralytics.hpp"

namespace fovea {
namespace {

constexpr int box_fields = 6;

class EndToEnd final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "end-to-end"; }
  [[nodiscard]] std::string_view group() const override { return "yolo"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    const Joined joined = find_joined(outputs);
    const Tensor* tensor = joined.tensor;
    // RT-DETR has the same shape with other boxes.
    if (tensor == nullptr || is_ultralytics_detr(graph)) return false;
    const auto boxes = tensor->shape[1];
    const bool is_grid = !strides_for(boxes, outputs.input).empty() ||
                         (boxes % 3 == 0 && !strides_for(boxes / 3, outputs.input).empty());
    const bool has_keypoints = graph.metadata.contains("kpt_shape") && boxes > tensor->shape[2] &&
                               strides_for(tensor->shape[2], outputs.input).empty();
    return !is_grid && (tensor->shape[2] - joined.mask_fields() == box_fields || has_keypoints);
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    describe_ultralytics(graph, recipe);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    rows(outputs, recipe);
    return std::nullopt;
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    const Table table = rows(outputs, recipe);
    const Affine to_input = to_input_pixels(recipe.boxes, outputs.input);
    const auto box_of = [&](int row) {
      const Box box = corner_box(table, row);
      return box.has_area() ? to_input(box) : Box{};
    };
    found.keep_overlaps();
    found.detail_with(ultralytics_details(table, find_joined(outputs).prototypes, recipe, outputs.input));
    collect_picked(table, box_of, found);
  }

  Table rows(const Outputs& outputs, const Recipe& recipe) const {  // NOLINT(modernize-use-nodiscard): also a check
    const Joined joined = find_joined(outputs);
    const Tensor* tensor = joined.tensor;
    if (tensor == nullptr || tensor->shape[2] != box_fields + joined.mask_fields() + recipe.keypoint_fields()) {
      refuse_outputs(*this, outputs, "1 x boxes x 6");
    }
    return {*tensor, 2};
  }
};

}  // namespace

const Family& end_to_end_family() {
  static const EndToEnd family;
  return family;
}

}  // namespace fovea
