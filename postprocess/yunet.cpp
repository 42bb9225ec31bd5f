// YuNet: faces with five points. For each stride it gives a class score, objectness, a box as YOLOX does, and points
// (t + cell) * stride, as grids or as [1, cells, fields]. The score is the root of the product of the first two.
#include "postprocess/families.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"

namespace fovea {
namespace {

constexpr int point_count = 5;

struct YunetParts {
  Table box;
  Table points;
  Table first_score;  // which of the two is which makes no difference
  Table second_score;
};

class Yunet final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "yunet"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override { return !levels(graph.output_tensors()).empty(); }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    assume(recipe, {{"input.order", "bgr"},
                    {"input.scale", "1"},
                    {"input.fit", "letterbox"},
                    {"input.align", "top-left"},
                    {"input.pad", "0"},
                    {"labels", "face"}});
    describe_heads(graph, recipe);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& /*recipe*/) const override {
    std::ignore = levels(outputs);
    return 1;
  }

  [[nodiscard]] std::optional<Cut> cut(const Graph& graph) const override {
    return Cut{graph.outputs, levels(graph.output_tensors()).back().first};
  }

  [[nodiscard]] Filter usual_filter(const Recipe& /*recipe*/) const override {
    return {.threshold = 0.6F, .iou = 0.3F};
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    const Scores scores(recipe.activation, found.threshold() * found.threshold());
    for (const auto& [stride, parts] : levels(outputs)) {
      found.detail_with([points = parts.points, scale = static_cast<float>(stride)](int cell, Object& object) {
        const auto [x, y] = cell_position(points, cell);
        for (int field = 0; field < points.fields(); field += 2) {
          object.points.push_back({(points.at(cell, field) + x) * scale, (points.at(cell, field + 1) + y) * scale});
        }
      });
      for (const int cell : parts.first_score.cells_reaching(scores.bar())) {
        const float score = std::sqrt(scores(parts.first_score.at(cell, 0)) * scores(parts.second_score.at(cell, 0)));
        if (score >= found.threshold()) found.add(offset_box(parts.box, cell, stride), score, 0, cell);
      }
    }
  }

  [[nodiscard]] std::vector<std::pair<int, YunetParts>> levels(const Outputs& outputs) const {
    auto grids = find_flat_levels(outputs);
    if (grids.empty()) grids = find_levels(outputs);
    std::vector<std::pair<int, YunetParts>> found;
    for (auto& level : grids) {
      std::ranges::stable_sort(level.grids, {}, [](const auto& grid) { return grid.table.fields(); });
      const auto fields = [](const Level::Grid& grid) { return grid.table.fields(); };
      if (!std::ranges::equal(level.grids, std::array{1, 1, 4, 2 * point_count}, {}, fields)) break;
      // Objectness is the rarer of the two, so it goes first if its name tells.
      if (level.grids[1].name.contains("obj")) std::swap(level.grids[0], level.grids[1]);
      found.emplace_back(level.stride, YunetParts{level.grids[2].table, level.grids[3].table, level.grids[0].table,
                                                  level.grids[1].table});
    }
    if (found.empty() || found.size() != grids.size())
      refuse_outputs(*this, outputs, "1, 1, 4 and 10 fields for each stride");
    return found;
  }
};

}  // namespace

const Family& yunet_family() {
  static const Yunet family;
  return family;
}

}  // namespace fovea
