// Semantic segmentation. Reads logits or probabilities for each class, with the channels first or last; one channel for
// a foreground; or the class ids themselves, as [1, rows, columns] or with one channel.
#include "postprocess/families.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/ultralytics.hpp"

namespace fovea {
namespace {

constexpr int largest_stride = 8;  // coarser grids are a detector's

// torchvision's models may have a second output, for training.
const Tensor* find_map(const Outputs& outputs) {
  const auto is_main = [](const Tensor& tensor) { return !tensor.is_named({"aux"}); };
  if (std::ranges::count_if(outputs.tensors, is_main) != 1) return nullptr;
  const Tensor& tensor = *std::ranges::find_if(outputs.tensors, is_main);
  return tensor.rank() == 3 || tensor.rank() == 4 ? &tensor : nullptr;
}

// How far a grid is from the input's proportions, in cells.
double distortion(const Table& grid, Size input) {
  return std::abs(grid.columns() - (1.0 * grid.rows() * input.width / input.height));
}

Table as_grid(const Tensor& tensor, Size input) {
  Table first(tensor.with_rank(4), 1);
  if (tensor.rank() == 3) return first;
  const Table last(tensor, 3);
  const auto misfit = [&](const Table& grid) { return std::pair(distortion(grid, input), grid.fields()); };
  return misfit(last) < misfit(first) ? last : first;
}

void read_ids(const Table& grid, int row, std::uint8_t* classes) {
  for (int column = 0; column < grid.columns(); ++column) {
    const float id = grid.at((row * grid.columns()) + column, 0);
    classes[column] = id >= 0 && id < no_class ? static_cast<std::uint8_t>(id) : no_class;
  }
}

class Parsing final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "parsing"; }
  [[nodiscard]] std::string_view group() const override { return "parsing"; }
  [[nodiscard]] FindingKind finds() const override { return FindingKind::map; }

  // One float channel may as well be depth, and three another picture.
  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    const Tensor* tensor = find_map(outputs);
    if (tensor == nullptr) return false;
    const Table grid = as_grid(*tensor, outputs.input);
    if (distortion(grid, outputs.input) > 1 || (grid.columns() + 1) * largest_stride <= outputs.input.width)
      return false;
    if (grid.fields() == 1) return holds_ids(graph, *tensor) || graph.applies(tensor->name, Graph::Op::sigmoid);
    return grid.fields() != 3 || graph.applies(tensor->name, Graph::Op::softmax);
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    if (graph.meta("task") == "semantic") {
      describe_ultralytics_input(graph, recipe);
    } else if (graph.tensor(graph.input).shape[1] == 3) {
      assume_imagenet_input(recipe, "stretch");
    } else {  // as TensorFlow's are
      assume(recipe, {{"input.order", "rgb"}, {"input.scale", "2/255"}, {"input.mean", "1"}, {"input.fit", "stretch"}});
    }
    const auto outputs = graph.output_tensors();
    const int fields = grid(outputs).fields();
    const Tensor& tensor = *find_map(outputs);
    const bool ids = fields == 1 && holds_ids(graph, tensor);
    recipe.set("map", ids ? "ids" : "scores", from_graph);
    if (fields == 1 && !ids) describe_scores(graph, tensor.name, "sigmoid", recipe);
    if (fields == 21 && !recipe.has("labels")) assume(recipe, {{"labels", "voc21.txt"}});
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    const int fields = grid(outputs).fields();
    if (recipe.map_of_ids && fields != 1) refuse_outputs(*this, outputs, "one channel when `map` is ids");
    return recipe.map_of_ids ? std::nullopt : std::optional(std::max(fields, 2));
  }

  [[nodiscard]] Filter usual_filter(const Recipe& /*recipe*/) const override { return {.threshold = 0.5}; }

  [[nodiscard]] Findings decode(const Outputs& outputs, const Recipe& recipe, const Filter& filter) const override {
    const Table table = grid(outputs);
    auto classes = std::make_shared<std::vector<std::uint8_t>>(table.cells());
    const float bar =
        recipe.activation == Activation::none ? filter.threshold : std::log(filter.threshold / (1 - filter.threshold));
    for (int row = 0; row < table.rows(); ++row) {
      std::uint8_t* line = &(*classes)[1L * row * table.columns()];
      if (table.fields() > 1) {
        table.best_fields(row, line);
      } else if (recipe.map_of_ids) {
        read_ids(table, row, line);
      } else {
        table.mark_above(row, bar, line);
      }
    }
    if (!filter.classes.empty()) std::ranges::replace_if(*classes, [&](int id) { return !filter.wants(id); }, no_class);

    const Affine to_input =
        Affine::scale(1.0 * outputs.input.width / table.columns(), 1.0 * outputs.input.height / table.rows());
    const Box all = Affine::scale(outputs.input.width, outputs.input.height)({0, 0, 1, 1});
    return {.maps = {{{{table.columns(), table.rows()}, std::move(classes), to_input, all}}}};
  }

 private:
  static bool holds_ids(const Graph& graph, const Tensor& tensor) {
    return tensor.is_whole() || graph.applies(tensor.name, Graph::Op::top_k);
  }

  [[nodiscard]] Table grid(const Outputs& outputs) const {
    if (const Tensor* tensor = find_map(outputs)) {
      const Table table = as_grid(*tensor, outputs.input);
      if (table.fields() <= no_class) return table;
    }
    refuse_outputs(*this, outputs,
                   "one grid with the scores of up to 255 classes, or with class ids; name a training head `aux`");
  }
};

}  // namespace

const Family& parsing_family() {
  static const Parsing family;
  return family;
}

}  // namespace fovea
