// FastestDet: one grid of objectness, a box t, and classes, with the scores already squashed.
// centre = (tanh(t) + cell) * stride, size = sigmoid(t) * the input's, score = objectness^0.6 * class^0.4.
#include "postprocess/families.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"

namespace fovea {
namespace {

constexpr float objectness_weight = 0.6F;

class Fastestdet final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "fastestdet"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto& output = graph.outputs.at(0).name;
    return level(graph.output_tensors()).stride == 16 && graph.applies(output, Graph::Op::softmax) &&
           graph.applies(output, Graph::Op::sigmoid);
  }

  void describe(const Graph& /*graph*/, const Settings& /*stated*/, Settings& recipe) const override {
    assume(recipe, {{"input.order", "bgr"}, {"input.scale", "1/255"}, {"input.fit", "stretch"}});
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& /*recipe*/) const override {
    return level(outputs).grids[0].table.after(5).fields();
  }

  // Its authors'. The powers lift weak scores, so that 0.4 would let much clutter through.
  [[nodiscard]] Filter usual_filter(const Recipe& /*recipe*/) const override { return {.threshold = 0.65F}; }

 private:
  void collect(const Outputs& outputs, const Recipe& /*recipe*/, Candidates& found) const override {
    const Level only = level(outputs);
    const Table& grid = only.grids[0].table;
    const Table classes = grid.after(5);
    const auto stride = static_cast<float>(only.stride);
    for (const int cell :
         grid.slice(0, 1).cells_reaching(0.999F * std::pow(found.threshold(), 1 / objectness_weight))) {
      const auto [class_id, value] = classes.best(cell);
      const auto [x, y] = cell_position(grid, cell);
      const auto size = [&](int field, int side) { return sigmoid(grid.at(cell, field)) * static_cast<float>(side); };
      found.add(Box::centred((std::tanh(grid.at(cell, 1)) + x) * stride, (std::tanh(grid.at(cell, 2)) + y) * stride,
                             size(3, outputs.input.width), size(4, outputs.input.height)),
                std::pow(grid.at(cell, 0), objectness_weight) * std::pow(value, 1 - objectness_weight), class_id);
    }
  }

  [[nodiscard]] Level level(const Outputs& outputs) const {
    const auto levels = find_levels(outputs);
    if (levels.empty() || outputs.tensors.size() != 1)
      refuse_outputs(*this, outputs, "one grid with 5 + classes channels");
    return levels[0];
  }
};

}  // namespace

const Family& fastestdet_family() {
  static const Fastestdet family;
  return family;
}

}  // namespace fovea
