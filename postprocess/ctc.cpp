// Text that is read step by step, as by LPRNet, CRNN and PaddleOCR. Each step gives a letter or a blank; repeats count
// once unless a blank parts them. Reads [1, steps, letters], [steps, 1, letters] and [1, letters, steps].
#include "framework/model/labels.hpp"
#include "framework/support/error.hpp"
#include "postprocess/families.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/scores.hpp"

namespace fovea {
namespace {

bool is_blank(const std::string& label) {
  return label == "-" || label == "_" || label == "blank" || label == "<blank>";
}

class Ctc final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "ctc"; }
  [[nodiscard]] FindingKind finds() const override { return FindingKind::text; }

  void describe(const Graph& graph, const Settings& stated, Settings& recipe) const override {
    assume(recipe, {{"input.order", "bgr"},
                    {"input.scale", "1"},
                    {"input.mean", "127.5"},
                    {"input.std", "127.5"},
                    {"input.fit", "stretch"}});
    describe_scores(graph, graph.outputs[0].name, "softmax", recipe);
    const auto letters = read_labels(stated);
    if (letters.empty()) throw ConfigError("set `labels` to its letters, in order");
    if (stated.has("blank")) return;
    const auto shape = graph.tensor(graph.outputs[0]).shape;
    const bool lists_blank = std::ranges::count(shape, std::ssize(letters)) > 0;
    if (!lists_blank || is_blank(letters.front()) == is_blank(letters.back())) {
      throw ConfigError("set `blank` to first (as in CRNN and PaddleOCR) or last (as in LPRNet)");
    }
    recipe.set("blank", is_blank(letters.front()) ? "first" : "last", assumed);
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    std::ignore = steps(outputs, recipe);
    return std::nullopt;
  }

  [[nodiscard]] Filter usual_filter(const Recipe& /*recipe*/) const override { return {.threshold = 0}; }

  // The score is the mean of the letters'.
  [[nodiscard]] Findings decode(const Outputs& outputs, const Recipe& recipe, const Filter& filter) const override {
    const Table table = steps(outputs, recipe);
    const int blank = recipe.blank_first ? 0 : table.fields() - 1;
    const int unlisted = recipe.blank_first ? table.fields() - static_cast<int>(recipe.labels.size()) : 0;
    Text found;
    float letters = 0;
    for (int step = 0, previous = blank; step < table.cells(); ++step) {
      const auto [letter, value] = table.best(step);
      if (!std::isfinite(value)) return {};
      if (std::exchange(previous, letter) == letter || letter == blank) continue;
      found.text += recipe.labels[letter - unlisted];
      found.score += recipe.activation == Activation::none ? value : Softmax(table, step)(value);
      ++letters;
    }
    if (letters == 0) return {};
    found.score /= letters;
    return found.score >= filter.threshold ? Findings{.texts = {found}} : Findings{};
  }

 private:
  // The letters lie along the axis that has one field for each label, and perhaps one more for the blank.
  [[nodiscard]] Table steps(const Outputs& outputs, const Recipe& recipe) const {
    Tensor tensor = outputs.tensors.size() == 1 ? outputs.tensors[0] : Tensor{};
    for (int axis = tensor.rank() - 1; axis >= 0 && tensor.rank() > 2; --axis) {
      if (tensor.shape[axis] == 1) tensor = tensor.part(axis, 0);
    }
    if (tensor.rank() != 2) refuse_outputs(*this, outputs, "one output of steps and letters");
    const auto letters = std::ssize(recipe.labels);
    const auto fits = [&](int axis) { return tensor.shape[axis] == letters || tensor.shape[axis] == letters + 1; };
    if (!fits(0) && !fits(1)) {
      throw ConfigError(
          "its output is {}, but there are {} labels; one side must equal that, or be one more for the blank",
          shape_text(outputs.tensors[0].shape), letters);
    }
    return {tensor, fits(1) ? 1 : 0};
  }
};

}  // namespace

const Family& ctc_family() {
  static const Ctc family;
  return family;
}

}  // namespace fovea
