// FCOS. A cell gives its distances to the four sides, classes, and a centre-ness; the score is the root of the product
// of the last two. Reads a grid of each for every stride, each joined over the strides as in torchvision, and the list
// of boxes that torchvision's whole model gives.
#include "postprocess/families.hpp"
#include "postprocess/parts/box_list.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"

namespace fovea {
namespace {

constexpr std::array strides{8, 16, 32, 64, 128};

ObjectnessParts fcos_parts(Level level) {
  return {level.take("boxes", {"reg", "box"}, [](int fields) { return fields == 4; }),
          level.take("centre-ness", {"ctr", "cent"}, [](int fields) { return fields == 1; }),
          level.take("classes", {"cls", "class"}, [](int /*fields*/) { return true; })};
}

std::vector<Level> find_fcos_levels(const Outputs& outputs) {
  auto levels = find_levels(outputs);
  if (levels.empty()) levels = split_joined(outputs, strides);
  if (std::ranges::any_of(levels, [](const Level& level) { return level.grids.size() != 3; })) levels.clear();
  return levels;
}

bool is_joined(const Outputs& outputs) {
  return outputs.tensors.size() == 3;
}

class Fcos final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "fcos"; }

  // YOLOX has such heads too, but for smaller strides.
  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    if (const auto list = BoxList::find(outputs)) {
      return list->boxes->rank() == 2 && graph.has(Graph::Op::nms) && !graph.has(Graph::Op::roi_align) &&
             graph.applies(list->scores->name, Graph::Op::sigmoid);
    }
    const auto levels = find_fcos_levels(outputs);
    return levels.size() == strides.size() && fcos_parts(levels[0]).classes.fields() > 0;
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    assume_torchvision_input(graph, recipe);
    const auto outputs = graph.output_tensors();
    if (const auto list = BoxList::find(outputs)) return list->describe_background(graph, Graph::Op::sigmoid, recipe);
    describe_heads(graph, recipe);
    const bool in_cells = is_joined(outputs) || outputs.tensors[0].type == ElementType::i32;
    assume(recipe, {{"boxes", in_cells ? "cells" : "pixels"}, {"cell_offset", is_joined(outputs) ? "0" : "0.5"}});
    if (fcos_parts(levels(outputs)[0]).classes.fields() == 91) assume(recipe, {{"first_class", "1"}});
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    if (BoxList::find(outputs)) return std::nullopt;
    std::vector<int> counts;
    for (const auto& level : levels(outputs)) counts.push_back(fcos_parts(level).classes.fields() - recipe.first_class);
    return common_class_count(counts);
  }

  [[nodiscard]] Filter usual_filter(const Recipe& /*recipe*/) const override { return {.iou = 0.6F}; }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    if (const auto list = BoxList::find(outputs)) return list->collect(outputs.input, recipe.boxes, found);
    found.clip_to_input();
    const Scores scores(recipe.activation, found.threshold() * found.threshold());
    for (const auto& level : levels(outputs)) {
      const auto parts = fcos_parts(level);
      // torchvision spaces its cells by the whole pixels that the grid leaves for each.
      const auto pitch = [&](int side, int cells) {
        return static_cast<float>(is_joined(outputs) ? side / cells : level.stride);
      };
      const float unit = recipe.boxes == BoxUnits::cells ? static_cast<float>(level.stride) : 1;
      for (const int cell : parts.classes.cells_reaching(scores.bar())) {
        const auto [column, row] = cell_position(parts.box, cell, recipe.cell_offset);
        const float x = column * pitch(outputs.input.width, parts.box.columns());
        const float y = row * pitch(outputs.input.height, parts.box.rows());
        const auto reach = [&](int side) { return std::max(parts.box.at(cell, side), 0.0F) * unit; };
        const Box box{x - reach(0), y - reach(1), x + reach(2), y + reach(3)};
        const float centred = scores(parts.objectness.at(cell, 0));
        for (int class_id = recipe.first_class; class_id < parts.classes.fields(); ++class_id) {
          const float value = parts.classes.at(cell, class_id);
          if (value >= scores.bar()) found.add(box, std::sqrt(scores(value) * centred), class_id);
        }
      }
    }
  }

  [[nodiscard]] std::vector<Level> levels(const Outputs& outputs) const {
    auto found = find_fcos_levels(outputs);
    if (found.empty())
      refuse_outputs(*this, outputs, "classes, boxes and centre-ness, joined or for each stride, or a list of boxes");
    return found;
  }
};

}  // namespace

const Family& fcos_family() {
  static const Fcos family;
  return family;
}

}  // namespace fovea
