// Detectors that pick their own boxes: YOLOv10, YOLO26, and exports with NMS inside.
// Reads [1, boxes, 6]: left, top, right, bottom, score, class. Mask weights and keypoints after those are skipped.
#include "framework/support/text.hpp"
#include "postprocess/boxes.hpp"
#include "postprocess/families.hpp"
#include "postprocess/grids.hpp"
#include "postprocess/ultralytics.hpp"

namespace fovea {
namespace {

constexpr int box_fields = 6;
constexpr float most_classes = 1e6;

class EndToEnd final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "end-to-end"; }
  [[nodiscard]] std::string_view group() const override { return "yolo"; }
  [[nodiscard]] bool repeats_objects() const override { return false; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    const auto [tensor, mask_fields] = find_joined(outputs);
    // RT-DETR has the same shape with other boxes.
    if (tensor == nullptr || lower_case(graph.meta("description")).find("detr") != std::string::npos) return false;
    const auto boxes = tensor->shape[1];
    const bool is_grid = !strides_for(boxes, outputs.input).empty() ||
                         (boxes % 3 == 0 && !strides_for(boxes / 3, outputs.input).empty());
    const bool has_keypoints = graph.metadata.contains("kpt_shape") && boxes > tensor->shape[2] &&
                               strides_for(tensor->shape[2], outputs.input).empty();
    return !is_grid && (tensor->shape[2] - mask_fields == box_fields || has_keypoints);
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    describe_ultralytics(graph, recipe);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    rows(outputs, recipe);
    return std::nullopt;
  }

  [[nodiscard]] std::vector<Object> decode(const Outputs& outputs, const Recipe& recipe,
                                           float threshold) const override {
    std::vector<Object> objects;
    const Table table = rows(outputs, recipe);
    const Affine to_input = to_input_pixels(recipe.boxes, outputs.input);
    for (const int row : table.slice(4, 1).cells_reaching(threshold)) {
      const Box box{table.at(row, 0), table.at(row, 1), table.at(row, 2), table.at(row, 3)};
      const float class_id = table.at(row, 5);
      if (!(box.has_area() && class_id >= 0 && class_id < most_classes)) continue;
      add_box(to_input(box), table.at(row, 4), static_cast<int>(std::lround(class_id)), threshold, objects);
    }
    return objects;
  }

 private:
  Table rows(const Outputs& outputs, const Recipe& recipe) const {  // NOLINT(modernize-use-nodiscard): also a check
    const auto [tensor, mask_fields] = find_joined(outputs);
    if (tensor == nullptr || tensor->shape[2] != box_fields + mask_fields + recipe.keypoint_fields) {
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
