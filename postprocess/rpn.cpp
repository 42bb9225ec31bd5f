// The region proposals of Caffe's Faster R-CNN. Reads scores [1, 2 * anchors, rows, columns], those of the background
// first, and offsets [1, 4 * anchors, rows, columns]. Features may be among the outputs too. A box names the first and
// the last pixel inside.
#include "postprocess/rpn.hpp"

#include <cstring>

#include "framework/support/error.hpp"
#include "postprocess/families.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"

namespace fovea {
namespace {

// Ratios of 1/2, 1 and 2 at scales of 8, 16 and 32, from a square of 16.
constexpr const char* usual_rpn_anchors = "184,96,368,192,736,384,128,128,256,256,512,512,88,176,176,352,352,704";
constexpr float smallest_side = 16;
constexpr size_t most_competing = 6000;

struct RpnParts {
  Table scores;
  Table offsets;
};

class Rpn final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "rpn"; }
  [[nodiscard]] std::string_view group() const override { return "fasterrcnn"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto tensors = graph.output_tensors().tensors;
    return std::ranges::any_of(tensors, [](const Tensor& tensor) { return tensor.is_named({"rpn_bbox_pred"}); });
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    assume_rpn(recipe);
    assume(recipe, {{"labels", "proposal"}});
    recipe.set("activation", graph.has(Graph::Op::softmax) ? "none" : "softmax", from_graph);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    std::ignore = parts(outputs, recipe);
    return 1;
  }

  [[nodiscard]] Filter usual_filter(const Recipe& /*recipe*/) const override {
    return {.threshold = 0, .iou = 0.7F, .max_objects = 300};
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    const auto [scores, offsets] = parts(outputs, recipe);
    const int anchors = scores.fields() / 2;
    const Rect pixels{0, 0, outputs.input.width - 1, outputs.input.height - 1};
    const float stride = recipe.strides[0];
    for (int anchor = 0; anchor < anchors; ++anchor) {
      const Table own = offsets.slice(4 * anchor, 4);
      const float* sides = &recipe.anchors[2L * anchor];
      for (int cell = 0; cell < scores.cells(); ++cell) {
        const float value = scores.at(cell, anchors + anchor);
        const float score = recipe.activation == Activation::none ? value : sigmoid(value - scores.at(cell, anchor));
        if (!(score >= found.threshold())) continue;
        const auto [x, y] = cell_position(scores, cell, 0.5);
        const Box box =
            prior_box(own, cell, Box::centred(x * stride, y * stride, sides[0], sides[1]), {1, 1}).clipped(pixels);
        if (std::min(box.width(), box.height()) + 1 >= smallest_side) found.add(box, score, 0);
      }
    }
    found.keep_best(most_competing);
  }

  [[nodiscard]] RpnParts parts(const Outputs& outputs, const Recipe& recipe) const {
    const int anchors = static_cast<int>(recipe.anchors.size() / 2);
    Level level;
    for (const auto& tensor : outputs.tensors) {
      if (tensor.rank() == 4) level.grids.push_back({tensor.name, {tensor, 1}});
    }
    const RpnParts found{
        level.take("scores of the `anchors`", {"score", "cls"}, [&](int fields) { return fields == 2 * anchors; }),
        level.take("offsets of the `anchors`", {"box"}, [&](int fields) { return fields == 4 * anchors; })};
    if (found.scores.cells() != found.offsets.cells() || recipe.strides.size() != 1) {
      refuse_outputs(*this, outputs, "scores and offsets on one grid, with one number in `strides`");
    }
    return found;
  }
};

}  // namespace

const Family& rpn_family() {
  static const Rpn family;
  return family;
}

void assume_rpn(Settings& recipe) {
  assume(recipe, {{"input.order", "bgr"},
                  {"input.scale", "1"},
                  {"input.mean", "102.9801,115.9465,122.7717"},
                  {"input.fit", "stretch"},
                  {"anchors", usual_rpn_anchors},
                  {"strides", "16"}});
}

int write_proposals(std::span<const Object> proposals, const Tensor& blob) {
  const int rank = blob.rank();
  if (blob.type != ElementType::i32 || rank < 2 || blob.shape[rank - 1] != 4) {
    throw Error("proposals need an int32 blob of width 4, not {} {}", type_name(blob.type), shape_text(blob.shape));
  }
  const int count = static_cast<int>(std::min<std::int64_t>(std::ssize(proposals), blob.shape[rank - 2]));
  for (int row = 0; row < count; ++row) {
    const Box& box = proposals[row].box;
    std::byte* address = blob.data + (row * blob.strides[rank - 2]);
    for (const float side : {box.left, box.top, box.right, box.bottom}) {
      const auto fixed = static_cast<std::int32_t>(std::lround(side * 4096));
      std::memcpy(address, &fixed, sizeof fixed);
      address += blob.strides[rank - 1];
    }
  }
  return count;
}

}  // namespace fovea
