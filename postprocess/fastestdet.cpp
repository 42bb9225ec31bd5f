// FastestDet: one grid of objectness, a box t, and classes. Reads them joined, with the scores already squashed, or as
// three raw heads of logits.
// centre = (tanh(t) + cell) * stride, size = sigmoid(t) * the input's, score = objectness^0.6 * class^0.4.
#include "postprocess/families.hpp"
#include "postprocess/parts/anchor_grids.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"

namespace fovea {
namespace {

using Op = Graph::Op;

constexpr float objectness_weight = 0.6F;
constexpr int usual_stride = 16;
constexpr Size usual_input{352, 352};

struct FastestDetParts {
  int stride;
  bool logits;
  Table objectness;
  Table box;
  Table classes;
};

// The last convolution that leads to a value, with its bias.
std::optional<int> find_head(const Graph& graph, int id) {
  for (; !graph.values[id].inputs.empty(); id = graph.values[id].inputs[0]) {
    const auto& value = graph.values[id];
    const auto& source = graph.values[value.inputs[0]];
    const bool adds_bias = value.op == Op::other && source.op == Op::weights && source.shape == value.shape;
    if (value.op == Op::weights || adds_bias) return id;
  }
  return std::nullopt;
}

class Fastestdet final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "fastestdet"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    const FastestDetParts found = parts(outputs);
    if (found.stride != usual_stride || found.classes.fields() < 1) return false;
    if (graph.opaque) {
      // A compiled file shows only its ports, and a grid that divides into three anchors may be YOLO's.
      return graph.input_size == usual_input && (found.logits || find_anchor_grids(outputs, 3).empty());
    }
    const auto& output = graph.outputs[0].name;
    return graph.applies(output, Op::softmax) && graph.applies(output, Op::sigmoid);
  }

  void describe(const Graph& /*graph*/, const Settings& /*stated*/, Settings& recipe) const override {
    assume(recipe, {{"input.order", "bgr"}, {"input.scale", "1/255"}, {"input.fit", "stretch"}});
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& /*recipe*/) const override {
    return parts(outputs).classes.fields();
  }

  [[nodiscard]] std::optional<Cut> cut(const Graph& graph) const override {
    const auto* joined = graph.applied(graph.outputs.at(0).name, Op::concat);
    if (graph.outputs.size() != 1 || joined == nullptr || joined->inputs.size() != 3) return std::nullopt;
    Cut cut{.largest_stride = parts(graph.output_tensors()).stride};
    for (const char* role : {"obj", "reg", "cls"}) {
      const auto head = find_head(graph, joined->inputs[cut.outputs.size()]);
      if (!head) return std::nullopt;
      cut.outputs.push_back({role, *head});
    }
    return cut;
  }

  // Its authors'. The powers lift weak scores, so that 0.4 would let much clutter through.
  [[nodiscard]] Filter usual_filter(const Recipe& /*recipe*/) const override { return {.threshold = 0.65F}; }

 private:
  void collect(const Outputs& outputs, const Recipe& /*recipe*/, Candidates& found) const override {
    const FastestDetParts grid = parts(outputs);
    const Scores objectness(grid.logits, 0.999F * std::pow(found.threshold(), 1 / objectness_weight));
    const auto stride = static_cast<float>(grid.stride);
    for (const int cell : grid.objectness.cells_reaching(objectness.bar())) {
      const auto [class_id, value] = grid.classes.best(cell);
      const float share = grid.logits ? Softmax(grid.classes, cell)(value) : value;
      const float score =
          std::pow(objectness(grid.objectness.at(cell, 0)), objectness_weight) * std::pow(share, 1 - objectness_weight);
      const auto [x, y] = cell_position(grid.box, cell);
      const auto centre = [&](int field, float corner) {
        return (std::tanh(grid.box.at(cell, field)) + corner) * stride;
      };
      const auto size = [&](int field, int side) {
        return sigmoid(grid.box.at(cell, field)) * static_cast<float>(side);
      };
      found.add(Box::centred(centre(0, x), centre(1, y), size(2, outputs.input.width), size(3, outputs.input.height)),
                score, class_id);
    }
  }

  [[nodiscard]] FastestDetParts parts(const Outputs& outputs) const {
    auto levels = find_levels(outputs);
    if (levels.size() != 1 || (outputs.tensors.size() != 1 && outputs.tensors.size() != 3))
      refuse_outputs(*this, outputs, "one grid with 5 + classes channels, or its three raw heads");
    Level& level = levels[0];
    if (level.grids.size() == 1) {
      const Table& grid = level.grids[0].table;
      return {level.stride, false, grid.slice(0, 1), grid.slice(1, 4), grid.after(5)};
    }
    return {level.stride, true, level.take("objectness", {"obj"}, [](int fields) { return fields == 1; }),
            level.take("boxes", {"reg", "box"}, [](int fields) { return fields == 4; }),
            level.take("classes", {"cls", "class"}, [](int /*fields*/) { return true; })};
  }
};

}  // namespace

const Family& fastestdet_family() {
  static const Fastestdet family;
  return family;
}

}  // namespace fovea
