// YOLOv8, v9 and 11. A cell gives its distances to the four sides, each as a distribution over bins, and classes.
// Reads the decoded [1, 4 + classes, cells] in either order, the same split into boxes and classes, and raw heads with
// one or two tensors for each stride. Of a segmentation or pose model it decodes the boxes.
#include <algorithm>

#include "postprocess/boxes.hpp"
#include "postprocess/families.hpp"
#include "postprocess/grids.hpp"
#include "postprocess/heads.hpp"
#include "postprocess/ultralytics.hpp"

namespace fovea {
namespace {

constexpr int usual_bins = 16;

struct Parts {
  Table box;
  Table classes;
};

bool is_box_width(std::int64_t fields) {
  return fields == std::int64_t{4} * usual_bins || fields == 4;
}

Parts split_fields(const Table& table, int box_fields, int other_fields) {
  return {table.slice(0, box_fields), table.slice(box_fields, table.fields() - box_fields - other_fields)};
}

std::optional<Table> as_cells(const Tensor& tensor, Size input) {
  for (const int field_axis : {1, 2}) {
    if (tensor.rank() == 3 && !strides_for(tensor.shape[3 - field_axis], input).empty())
      return Table(tensor, field_axis);
  }
  return std::nullopt;
}

std::optional<Parts> find_decoded(const Outputs& outputs, int keypoint_fields) {
  if (const auto [tensor, mask_fields] = find_joined(outputs); tensor != nullptr) {
    const auto table = as_cells(*tensor, outputs.input);
    return table ? std::optional(split_fields(*table, 4, mask_fields + keypoint_fields)) : std::nullopt;
  }
  Level both;
  for (const auto& tensor : outputs.tensors) {
    if (const auto table = as_cells(tensor, outputs.input)) both.grids.push_back({tensor.name, *table});
  }
  if (both.grids.size() != 2 || both.grids[0].table.cells() != both.grids[1].table.cells()) return std::nullopt;
  return Parts{both.take("boxes", {"box"}, [](int fields) { return fields == 4; }), both.grids[0].table};
}

Parts find_parts(Level level, int keypoint_fields) {
  if (level.grids.size() == 1) return split_fields(level.grids[0].table, 4 * usual_bins, keypoint_fields);
  const Table box = level.take("boxes", {"box", "reg", "cv2"}, is_box_width);
  // Rockchip's exports add the sum of the class scores, as an output of one channel.
  const auto narrowest =
      std::ranges::min_element(level.grids, {}, [](const auto& grid) { return grid.table.fields(); });
  if (level.grids.size() == 2 && narrowest->table.fields() == 1) level.grids.erase(narrowest);
  return {box, level.take("classes", {"class", "cls", "cv3"}, [](int /*fields*/) { return true; })};
}

// The mean of the bin indices under a softmax; a single bin is the distance itself.
float distance(const Table& box, int cell, int side) {
  const int bins = box.fields() / 4;
  if (bins == 1) return box.at(cell, side);
  const Table logits = box.slice(side * bins, bins);
  const float highest = logits.best(cell).second;
  float total = 0;
  float weighted = 0;
  for (int bin = 0; bin < bins; ++bin) {
    const float weight = std::exp(logits.at(cell, bin) - highest);
    total += weight;
    weighted += weight * static_cast<float>(bin);
  }
  return weighted / total;
}

Box distance_box(const Table& box, int cell, int stride) {
  const int row = cell / box.columns();
  const float x = static_cast<float>(cell % box.columns()) + 0.5F;
  const float y = static_cast<float>(row) + 0.5F;
  return Affine::scale(stride, stride)(
      {x - distance(box, cell, 0), y - distance(box, cell, 1), x + distance(box, cell, 2), y + distance(box, cell, 3)});
}

// Four plain distances are not enough to go by, since YOLOX and YOLOv6 have heads of four channels too.
bool has_binned_heads(const Tail& tail) {
  return tail.each_level([](const auto& heads) {
    const auto binned = [](const Head& head) { return head.channels == std::int64_t{4} * usual_bins; };
    return heads.size() >= 2 && heads[0].channels != 4 && std::ranges::any_of(heads, binned);
  });
}

class Yolov8 final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "yolov8"; }
  [[nodiscard]] std::string_view group() const override { return "yolo"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    const bool binned = has_binned_heads(find_tail(graph));
    if (!find_levels(outputs).empty()) return binned;
    if (!find_decoded(outputs, 0)) return false;
    // With the cells first, the shapes are also those of other families.
    const auto cells_first = [&](const Tensor& tensor) {
      return tensor.rank() == 3 && !strides_for(tensor.shape[1], outputs.input).empty();
    };
    return binned || std::ranges::none_of(outputs.tensors, cells_first);
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    // A third head holds mask weights if there are prototypes for them, and otherwise keypoints.
    const Tail tail = find_tail(graph);
    const auto outputs = graph.output_tensors();
    const auto has_points = [](const auto& heads) { return heads.size() == 3 && heads[2].channels > 1; };
    if (tail.each_level(has_points) && find_joined(outputs).mask_fields == 0) {
      const auto fields = tail.heads.begin()->second[2].channels;
      const int values = fields % 3 == 0 ? 3 : 1;
      recipe.set("keypoint_shape", list_text({std::to_string(fields / values), std::to_string(values)}), from_graph);
    }
    describe_ultralytics(graph, recipe);
    describe_activation(graph, recipe);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    if (const auto parts = find_decoded(outputs, recipe.keypoint_fields)) {
      return common_class_count({parts->classes.fields()});
    }
    std::vector<int> counts;
    for (const auto& level : levels(outputs))
      counts.push_back(find_parts(level, recipe.keypoint_fields).classes.fields());
    return common_class_count(counts);
  }

  [[nodiscard]] std::optional<Cut> cut(const Graph& graph) const override {
    if (auto kept = keep_raw_heads(graph)) return kept;
    Tail tail = find_tail(graph);
    if (!tail.each_level([](const auto& heads) { return heads.size() >= 2; })) return std::nullopt;
    for (auto& [stride, heads] : tail.heads) {
      if (!is_box_width(heads[0].channels)) std::swap(heads[0], heads[1]);  // a split export that lists classes first
    }
    return tail.cut({"box", "classes"});
  }

  [[nodiscard]] std::vector<Object> decode(const Outputs& outputs, const Recipe& recipe,
                                           float threshold) const override {
    std::vector<Object> objects;
    if (const auto parts = find_decoded(outputs, recipe.keypoint_fields)) {
      const Affine to_input = to_input_pixels(recipe.boxes, outputs.input);
      collect_boxes(
          nullptr, parts->classes, {Activation::none, threshold},
          [&](int cell) { return to_input(centred_box(parts->box, cell)); }, objects);
      return objects;
    }
    for (const auto& level : levels(outputs)) {
      const Parts parts = find_parts(level, recipe.keypoint_fields);
      collect_boxes(
          nullptr, parts.classes, {recipe.activation, threshold},
          [&](int cell) { return distance_box(parts.box, cell, level.stride); }, objects);
    }
    return objects;
  }

 private:
  [[nodiscard]] std::vector<Level> levels(const Outputs& outputs) const {
    auto found = find_levels(outputs);
    if (found.empty()) refuse_outputs(*this, outputs, "1 x (4 + classes) x cells, the same in two parts, or raw heads");
    return found;
  }
};

}  // namespace

const Family& yolov8_family() {
  static const Yolov8 family;
  return family;
}

}  // namespace fovea
