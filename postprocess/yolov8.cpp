// YOLOv8, v9 and 11. A cell gives its distances to the four sides, each as a distribution over bins, and classes.
// Reads the decoded [1, 4 + classes, cells] in either order, the same split into boxes and classes, and raw heads,
// joined or split. Mask weights or keypoints follow the classes, or are a third head; prototypes are an output of their
// own.
#include <algorithm>

#include "postprocess/families.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"
#include "postprocess/parts/heads.hpp"
#include "postprocess/parts/ultralytics.hpp"

namespace fovea {
namespace {

constexpr int usual_bins = 16;

struct Yolov8Parts {
  Table box;
  Table classes;
  std::optional<Table> extra;  // mask weights or keypoints
};

struct Heads {
  std::vector<Level> levels;
  std::optional<Table> prototypes;
  int extra_fields = 0;
};

bool is_box_width(std::int64_t fields) {
  return fields == std::int64_t{4} * usual_bins || fields == 4;
}

Yolov8Parts split_fields(const Table& table, int box_fields, int extra_fields) {
  return {table.slice(0, box_fields), table.slice(box_fields, table.fields() - box_fields - extra_fields),
          extra_fields > 0 ? std::optional(table.after(table.fields() - extra_fields)) : std::nullopt};
}

std::optional<Table> as_cells(const Tensor& tensor, Size input) {
  for (const int field_axis : {1, 2}) {
    if (tensor.rank() == 3 && !strides_for(tensor.shape[3 - field_axis], input).empty())
      return Table(tensor, field_axis);
  }
  return std::nullopt;
}

std::optional<Yolov8Parts> find_decoded(const Outputs& outputs, int keypoint_fields) {
  if (const Joined joined = find_joined(outputs); joined.tensor != nullptr) {
    const auto table = as_cells(*joined.tensor, outputs.input);
    return table ? std::optional(split_fields(*table, 4, joined.mask_fields() + keypoint_fields)) : std::nullopt;
  }
  Level both;
  for (const auto& tensor : outputs.tensors) {
    if (const auto table = as_cells(tensor, outputs.input)) both.grids.push_back({tensor.name, *table});
  }
  if (both.grids.size() != 2 || both.grids[0].table.cells() != both.grids[1].table.cells()) return std::nullopt;
  return Yolov8Parts{both.take("boxes", {"box"}, [](int fields) { return fields == 4; }), both.grids[0].table};
}

Yolov8Parts yolov8_parts(Level level, int extra_fields) {
  if (level.grids.size() == 1) return split_fields(level.grids[0].table, 4 * usual_bins, extra_fields);
  const Table box = level.take("boxes", {"box", "reg", "cv2"}, is_box_width);
  std::optional<Table> extra;
  if (extra_fields > 0 && level.grids.size() > 1) {
    extra = level.take("mask weights or keypoints", {"mask", "extra", "point", "kpt", "cv4"},
                       [&](int fields) { return fields == extra_fields; });
  }
  // Rockchip's exports add the sum of the class scores, as an output of one channel.
  const auto narrowest =
      std::ranges::min_element(level.grids, {}, [](const auto& grid) { return grid.table.fields(); });
  if (level.grids.size() == 2 && narrowest->table.fields() == 1) level.grids.erase(narrowest);
  return {box, level.take("classes", {"class", "cls", "cv3"}, [](int /*fields*/) { return true; }), extra};
}

// Prototypes are the only grid of stride 4, and unlike the grids of the next stride.
std::optional<Table> take_prototypes(std::vector<Level>& levels) {
  if (levels.size() < 2 || levels[0].stride != 4 || levels[0].grids.size() != 1) return std::nullopt;
  Table finest = levels[0].grids[0].table;
  if (levels[1].grids.size() == 1 && levels[1].grids[0].table.fields() == finest.fields()) return std::nullopt;
  levels.erase(levels.begin());
  return finest;
}

bool has_prototypes(const Outputs& outputs) {
  auto levels = find_levels(outputs);
  return find_joined(outputs).prototypes || take_prototypes(levels);
}

// Without the prototypes.
Tail find_heads(const Graph& graph) {
  Tail tail = find_tail(graph);
  if (has_prototypes(graph.output_tensors())) tail.heads.erase(4);
  return tail;
}

// Four plain distances are not enough to go by, since YOLOX and YOLOv6 have heads of four channels too.
bool has_binned_heads(const Tail& tail) {
  return tail.each_level([](const auto& heads) {
    const auto binned = [](const Head& head) { return head.channels == std::int64_t{4} * usual_bins; };
    return heads.size() >= 2 && heads[0].channels != 4 && std::ranges::any_of(heads, binned);
  });
}

class Yolov8 final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "yolov8"; }
  [[nodiscard]] std::string_view group() const override { return "yolo"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    const bool binned = has_binned_heads(find_heads(graph));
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
    const Tail tail = find_heads(graph);
    const auto outputs = graph.output_tensors();
    const auto has_points = [](const auto& heads) { return heads.size() == 3 && heads[2].channels > 1; };
    if (tail.each_level(has_points) && !has_prototypes(outputs)) {
      const auto fields = tail.heads.begin()->second[2].channels;
      const int values = fields % 3 == 0 ? 3 : 2 - static_cast<int>(fields % 2);
      recipe.set("keypoint_shape", list_text({std::to_string(fields / values), std::to_string(values)}),
                 fields % 6 == 0 ? assumed : from_graph);
    }
    describe_ultralytics(graph, recipe);
    describe_activation(graph, recipe);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    if (const auto parts = find_decoded(outputs, recipe.keypoint_fields())) {
      return common_class_count({parts->classes.fields()});
    }
    std::vector<int> counts;
    const Heads heads = raw_heads(outputs, recipe);
    counts.reserve(heads.levels.size());
    for (const auto& level : heads.levels) counts.push_back(yolov8_parts(level, heads.extra_fields).classes.fields());
    return common_class_count(counts);
  }

  [[nodiscard]] std::optional<Cut> cut(const Graph& graph) const override {
    if (auto kept = keep_raw_heads(graph)) return kept;
    Tail tail = find_heads(graph);
    if (!tail.each_level([](const auto& heads) { return heads.size() >= 2; })) return std::nullopt;
    for (auto& [stride, heads] : tail.heads) {
      if (!is_box_width(heads[0].channels)) std::swap(heads[0], heads[1]);  // a split export that lists classes first
    }
    const bool has_extra = tail.each_level([](const auto& heads) { return heads.size() == 3; });
    Cut cut = has_extra ? tail.cut({"box", "classes", "extra"}) : tail.cut({"box", "classes"});
    for (const auto& port : graph.outputs) {
      if (graph.tensor(port).rank() == 4) cut.outputs.push_back({"prototypes", port.value});
    }
    return cut;
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    if (const auto parts = find_decoded(outputs, recipe.keypoint_fields())) {
      const Affine to_input = to_input_pixels(recipe.boxes, outputs.input);
      if (parts->extra)
        found.detail_with(ultralytics_details(*parts->extra, find_joined(outputs).prototypes, recipe, outputs.input));
      collect_best(
          nullptr, parts->classes, Activation::none, [&](int cell) { return to_input(centred_box(parts->box, cell)); },
          found);
      return;
    }
    const Heads heads = raw_heads(outputs, recipe);
    for (const auto& level : heads.levels) {
      const Yolov8Parts parts = yolov8_parts(level, heads.extra_fields);
      found.detail_with(parts.extra
                            ? ultralytics_details(*parts.extra, heads.prototypes, recipe, outputs.input, level.stride)
                            : nullptr);
      collect_best(
          nullptr, parts.classes, recipe.activation,
          [&](int cell) { return distance_box(parts.box, cell, level.stride, 0.5); }, found);
    }
  }

  [[nodiscard]] Heads raw_heads(const Outputs& outputs, const Recipe& recipe) const {
    Heads heads{find_levels(outputs)};
    if (heads.levels.empty())
      refuse_outputs(*this, outputs, "1 x (4 + classes) x cells, the same in two parts, or raw heads");
    heads.prototypes = take_prototypes(heads.levels);
    heads.extra_fields = heads.prototypes ? heads.prototypes->fields() : recipe.keypoint_fields();
    return heads;
  }
};

}  // namespace

const Family& yolov8_family() {
  static const Yolov8 family;
  return family;
}

}  // namespace fovea
