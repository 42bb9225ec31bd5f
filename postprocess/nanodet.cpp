// NanoDet. A cell gives classes, and its distances to the four sides, each as a distribution over bins. Reads two
// tensors for each stride, as grids or as [1, cells, fields], and NanoDet-Plus's joined [1, cells, classes + 32].
#include "postprocess/families.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"

namespace fovea {
namespace {

constexpr int bin_fields = 4 * 8;
constexpr std::array plus_strides{8, 16, 32, 64};

struct NanoDetParts {
  Table box;
  Table classes;
};

NanoDetParts nanodet_parts(Level level) {
  if (level.grids.size() == 1) {
    const Table& table = level.grids[0].table;
    return {table.after(table.fields() - bin_fields), table.slice(0, table.fields() - bin_fields)};
  }
  return {level.take("boxes", {"dis", "reg", "box"}, [](int fields) { return fields == bin_fields; }),
          level.take("classes", {"cls", "class"}, [](int /*fields*/) { return true; })};
}

class Nanodet final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "nanodet"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto found = find_flat_levels(graph.output_tensors());
    return found.size() > 1 && std::ranges::all_of(found, [](const Level& level) {
             return level.grids.size() == 2 && nanodet_parts(level).classes.fields() > 0;
           });
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    assume(recipe, {{"input.order", "bgr"},
                    {"input.scale", "1"},
                    {"input.mean", "103.53,116.28,123.675"},
                    {"input.std", "57.375,57.12,58.395"},
                    {"input.fit", "letterbox"},
                    {"input.align", "center"},
                    {"input.pad", "0"},
                    {"cell_offset", graph.outputs.size() == 1 ? "0" : "0.5"}});
    describe_heads(graph, recipe);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& /*recipe*/) const override {
    std::vector<int> counts;
    for (const auto& level : levels(outputs)) counts.push_back(nanodet_parts(level).classes.fields());
    return common_class_count(counts);
  }

  [[nodiscard]] std::optional<Cut> cut(const Graph& graph) const override {
    return Cut{graph.outputs, levels(graph.output_tensors()).back().stride};
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    for (const auto& level : levels(outputs)) {
      const NanoDetParts parts = nanodet_parts(level);
      collect_best(
          nullptr, parts.classes, recipe.activation,
          [&](int cell) { return distance_box(parts.box, cell, level.stride, recipe.cell_offset); }, found);
    }
  }

  [[nodiscard]] std::vector<Level> levels(const Outputs& outputs) const {
    auto found = outputs.tensors.size() == 1 ? split_joined(outputs, plus_strides) : find_flat_levels(outputs);
    if (found.empty()) found = find_levels(outputs);
    if (found.empty())
      refuse_outputs(*this, outputs, "classes and 32 distance bins for each stride, or all of them joined");
    return found;
  }
};

}  // namespace

const Family& nanodet_family() {
  static const Nanodet family;
  return family;
}

}  // namespace fovea
