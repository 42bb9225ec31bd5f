// Faster, Mask and Keypoint R-CNN. Class 0 is the background. Reads the list of boxes that torchvision's exports and
// the ONNX model zoo's give, and the raw second stage: proposals [N, 4], or [N, 5] with the batch index first, with
// class scores [N, classes] and offsets [N, 4 * classes] or [N, 4].
#include <algorithm>

#include "framework/support/error.hpp"
#include "postprocess/families.hpp"
#include "postprocess/parts/box_list.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"
#include "postprocess/rpn.hpp"

namespace fovea {
namespace {

struct SecondStage {
  Table proposals;
  Table scores;
  Table offsets;
  std::string scores_name;
};

// Also from [1, N, fields], [N, fields, 1, 1] and [N, 1, 1, fields].
Tensor as_rows(Tensor tensor) {
  if (tensor.rank() == 3 && tensor.shape[0] == 1) return tensor.part(0, 0);
  for (int axis = tensor.rank() - 1; axis >= 0 && tensor.rank() > 2; --axis) {
    if (tensor.shape[axis] == 1) tensor = tensor.part(axis, 0);
  }
  return tensor;
}

// Of the ways to give three outputs these roles, the only one that their widths allow, or else that their names do.
std::optional<SecondStage> find_second_stage(const Outputs& outputs) {
  if (outputs.tensors.size() != 3) return std::nullopt;
  const std::array all{as_rows(outputs.tensors[0]), as_rows(outputs.tensors[1]), as_rows(outputs.tensors[2])};
  if (std::ranges::count(all, 2, &Tensor::rank) != 3) return std::nullopt;
  for (const bool by_name : {false, true}) {
    std::vector<SecondStage> found;
    std::array order{0, 1, 2};
    do {
      const auto& [proposals, scores, offsets] = std::tie(all[order[0]], all[order[1]], all[order[2]]);
      const bool fits = (proposals.shape[1] == 4 || proposals.shape[1] == 5) && scores.shape[1] > 1 &&
                        (offsets.shape[1] == 4 * scores.shape[1] || (by_name && offsets.shape[1] == 4));
      const bool named = proposals.is_named({"roi", "proposal"}) && scores.is_named({"cls", "class", "score"});
      if (!fits || (by_name && !named)) continue;
      const Table corners(proposals, 1);
      found.push_back({corners.after(corners.fields() - 4), {scores, 1}, {offsets, 1}, scores.name});
    } while (std::ranges::next_permutation(order).found);
    if (found.size() == 1) return found[0];
  }
  return std::nullopt;
}

class FasterRcnn final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "faster-rcnn"; }
  [[nodiscard]] std::string_view group() const override { return "fasterrcnn"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    return BoxList::find(outputs) ? graph.has(Graph::Op::roi_align) : find_second_stage(outputs).has_value();
  }

  void describe(const Graph& graph, const Settings& stated, Settings& recipe) const override {
    assume_torchvision_input(graph, recipe);
    const bool is_caffes = stated.text("priors") == "caffe" || graph.meta("format") == ".wk";
    if (graph.meta("format") == ".wk") {  // its proposals are made by `step`
      assume_rpn(recipe);
      assume(recipe, {{"priors", "caffe"}});
    }
    if (is_caffes || (graph.unbatched && graph.input.name == "image")) {  // as the model zoo's are
      assume(recipe, {{"input.order", "bgr"}, {"input.scale", "1"}, {"input.mean", "102.9801,115.9465,122.7717"}});
    }
    const auto outputs = graph.output_tensors();
    if (const auto list = BoxList::find(outputs)) return list->describe_background(graph, Graph::Op::softmax, recipe);
    const auto scores = second_stage(outputs).scores_name;
    describe_scores(graph, scores, graph.opaque && Tensor{scores}.is_named({"prob"}) ? "none" : "softmax", recipe);
    assume(recipe, {{"first_class", "1"}, {"variances", is_caffes ? "1,1" : "0.1,0.2"}});
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    if (BoxList::find(outputs)) return std::nullopt;
    return common_class_count({second_stage(outputs).scores.fields() - recipe.first_class});
  }

  void step(const Outputs& made, const Recipe& recipe, std::vector<Tensor>& wanted) const override {
    if (wanted.size() != 1) return Family::step(made, recipe, wanted);
    const auto is_squashed = [](const Tensor& tensor) { return tensor.is_named({"prob"}); };
    Recipe first = recipe;
    first.activation = std::ranges::any_of(made.tensors, is_squashed) ? Activation::none : Activation::softmax;
    const Family& rpn = rpn_family();
    Tensor& blob = wanted[0];
    const int count = write_proposals(rpn.decode(made, first, rpn.usual_filter(first)).objects, blob);
    blob.shape[blob.rank() - 2] = count;
  }

  [[nodiscard]] Filter usual_filter(const Recipe& recipe) const override {
    return {.iou = recipe.priors == "caffe" ? 0.3F : 0.5F};
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    if (const auto list = BoxList::find(outputs)) return list->collect(outputs.input, recipe.boxes, found);
    const auto [proposals, scores, offsets, scores_name] = second_stage(outputs);
    if (scores.cells() != offsets.cells() || scores.cells() < proposals.cells()) {
      throw ConfigError("its outputs have {} proposals, but scores for {} and offsets for {}", proposals.cells(),
                        scores.cells(), offsets.cells());
    }
    found.clip_to_input();
    const Scores plain(recipe.activation, found.threshold());
    const float last_pixel = recipe.priors == "caffe" ? 1 : 0;  // its corners name the last pixels inside
    for (int row = 0; row < proposals.cells(); ++row) {
      Box proposal = corner_box(proposals, row);
      proposal.right += last_pixel;
      proposal.bottom += last_pixel;
      std::optional<Softmax> softmax;
      if (recipe.activation == Activation::softmax) softmax.emplace(scores, row);
      for (int class_id = recipe.first_class; class_id < scores.fields(); ++class_id) {
        const float score = softmax ? (*softmax)(scores.at(row, class_id)) : plain(scores.at(row, class_id));
        if (!(score >= found.threshold())) continue;
        const Table own = offsets.slice(offsets.fields() == 4 ? 0 : 4 * class_id, 4);
        found.add(prior_box(own, row, proposal, recipe.variances), score, class_id);
      }
    }
  }

  [[nodiscard]] SecondStage second_stage(const Outputs& outputs) const {
    if (auto found = find_second_stage(outputs)) return *found;
    refuse_outputs(*this, outputs, "a list of boxes, classes and scores, or proposals with class scores and offsets");
  }
};

}  // namespace

const Family& faster_rcnn_family() {
  static const FasterRcnn family;
  return family;
}

}  // namespace fovea
