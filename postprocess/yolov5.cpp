// YOLOv5 and v7. Each cell has, for each anchor, a box p, objectness and classes, all through a sigmoid:
// centre = (2p - 0.5 + cell) * stride, size = (2p)^2 * anchor.
// Reads the decoded [1, 3 * cells, 5 + classes], and raw heads as [1, anchors * (5 + classes), rows, columns] or
// [1, anchors, rows, columns, 5 + classes].
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "framework/support/error.hpp"
#include "postprocess/boxes.hpp"
#include "postprocess/families.hpp"
#include "postprocess/grids.hpp"
#include "postprocess/heads.hpp"
#include "postprocess/ultralytics.hpp"

namespace fovea {
namespace {

constexpr int usual_anchors = 3;  // for each stride
constexpr const char* coco_anchors = "10,13,16,30,33,23,30,61,62,45,59,119,116,90,156,198,373,326";

// One table for each anchor of each stride, the smallest stride first.
class AnchorGrids {
 public:
  struct Grid {
    int stride;
    Table table;
  };

  // `anchors` is the number of them in all, or 0 for the usual. There are no grids if the shapes do not fit.
  AnchorGrids(const Outputs& outputs, size_t anchors) {
    const auto levels = find_levels(outputs);
    const int each =
        anchors == 0 ? usual_anchors : static_cast<int>(std::max<size_t>(1, anchors / outputs.tensors.size()));
    for (const auto& [stride, tensors] : levels) {
      const Table& table = tensors[0].table;
      const int fields = table.fields() / each;
      if (levels.size() != outputs.tensors.size() || fields * each != table.fields()) break;
      for (int anchor = 0; anchor < each; ++anchor) grids_.push_back({stride, table.slice(anchor * fields, fields)});
      ++levels_;
    }
    for (const auto& tensor : outputs.tensors) add_five_axes(tensor, outputs.input);
    std::ranges::stable_sort(grids_, {}, &Grid::stride);
    const auto too_short = [](const Grid& grid) { return grid.table.fields() < 6; };
    if (levels_ != outputs.tensors.size() || std::ranges::any_of(grids_, too_short)) grids_.clear();
  }

  [[nodiscard]] const std::vector<Grid>& grids() const { return grids_; }

 private:
  void add_five_axes(const Tensor& tensor, Size input) {
    const int stride = tensor.rank() == 5 ? grid_stride(tensor.shape[2], tensor.shape[3], input) : 0;
    if (stride == 0) return;
    for (int anchor = 0; anchor < tensor.shape[1]; ++anchor) {
      grids_.push_back({stride, Table(parts_.emplace_back(tensor.part(1, anchor)), 3)});
    }
    ++levels_;
  }

  std::deque<Tensor> parts_;  // what the tables of five-axis outputs point to
  std::vector<Grid> grids_;
  size_t levels_ = 0;
};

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

class Yolov5 final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "yolov5"; }
  [[nodiscard]] std::string_view group() const override { return "yolo"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    if (const auto table = joined(outputs)) {
      return table->cells() % usual_anchors == 0 && !strides_for(table->cells() / usual_anchors, outputs.input).empty();
    }
    return !AnchorGrids(outputs, 0).grids().empty() && has_one_head_a_stride(find_tail(graph));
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
    const auto heads = raw_heads(outputs, recipe);
    std::vector<int> counts;
    for (const auto& grid : heads.grids()) counts.push_back(grid.table.fields() - 5);
    return common_class_count(counts);
  }

  [[nodiscard]] std::optional<Cut> cut(const Graph& graph) const override {
    if (auto kept = keep_raw_heads(graph)) return kept;
    const Tail tail = find_tail(graph);
    const auto outputs = graph.output_tensors();
    const bool anchors_known = !joined(outputs) || !find_anchors(graph, tail).empty();
    if (!has_one_head_a_stride(tail) || !anchors_known || find_joined(outputs).mask_fields > 0) return std::nullopt;
    return tail.cut({"head"});
  }

  [[nodiscard]] std::vector<Object> decode(const Outputs& outputs, const Recipe& recipe,
                                           float threshold) const override {
    if (const auto table = joined(outputs)) {
      return decode_with_objectness(*table, to_input_pixels(recipe.boxes, outputs.input), threshold);
    }
    std::vector<Object> objects;
    const Scores scores(recipe.activation, threshold);
    const auto heads = raw_heads(outputs, recipe);
    const float* anchor = recipe.anchors.data();
    for (const auto& grid : heads.grids()) {
      const Table& table = grid.table;
      const auto parts = split_with_objectness(table);
      const auto box_of = [&](int cell) {
        const auto twice = [&](int field) { return 2 * scores(table.at(cell, field)); };
        const auto centre = [&](int field, int index) {
          return (twice(field) - 0.5F + static_cast<float>(index)) * static_cast<float>(grid.stride);
        };
        return Box::centred(centre(0, cell % table.columns()), centre(1, cell / table.columns()),
                            twice(2) * twice(2) * anchor[0], twice(3) * twice(3) * anchor[1]);
      };
      collect_boxes(&parts.objectness, parts.classes, scores, box_of, objects);
      anchor += 2;
    }
    return objects;
  }

 private:
  static std::optional<Table> joined(const Outputs& outputs) {
    const auto [tensor, mask_fields] = find_joined(outputs);
    if (tensor == nullptr || tensor->shape[2] - mask_fields < 6 || tensor->shape[1] < tensor->shape[2]) return {};
    return Table(*tensor, 2).slice(0, static_cast<int>(tensor->shape[2]) - mask_fields);
  }

  [[nodiscard]] AnchorGrids raw_heads(const Outputs& outputs, const Recipe& recipe) const {
    AnchorGrids heads(outputs, recipe.anchors.size() / 2);
    if (heads.grids().empty()) {
      refuse_outputs(*this, outputs, "1 x boxes x (5 + classes), or raw heads with 5 + classes fields for each anchor");
    }
    if (recipe.anchors.size() != 2 * heads.grids().size()) {
      throw ConfigError("its heads need {} numbers in `anchors`, not {}", 2 * heads.grids().size(),
                        recipe.anchors.size());
    }
    return heads;
  }
};

}  // namespace

const Family& yolov5_family() {
  static const Yolov5 family;
  return family;
}

}  // namespace fovea
