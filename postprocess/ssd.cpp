// SSD and S3FD. Class 0 is the background. Reads scores [1, priors, classes] with boxes [1, priors, 4], as offsets or
// as corners; a grid of each for every level; and the list that NMS inside the graph gives.
#include <map>

#include "framework/support/error.hpp"
#include "postprocess/families.hpp"
#include "postprocess/parts/box_list.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"
#include "postprocess/parts/priors.hpp"

namespace fovea {
namespace {

using Op = Graph::Op;

struct Pair {
  Level::Grid boxes;
  Level::Grid scores;
};

Pair split_pair(Level level, int priors) {
  const auto boxes = level.take_grid("boxes", {"box", "loc", "reg"}, [&](int fields) { return fields == 4 * priors; });
  return {boxes, level.grids[0]};
}

std::optional<Pair> find_joined_pair(const Outputs& outputs) {
  const auto& tensors = outputs.tensors;
  if (tensors.size() != 2 || tensors[0].rank() != 3 || tensors[1].rank() != 3) return std::nullopt;
  if (tensors[0].shape[1] != tensors[1].shape[1]) return std::nullopt;
  return split_pair({0, {{tensors[0].name, {tensors[0], 2}}, {tensors[1].name, {tensors[1], 2}}}}, 1);
}

// The pairs of grids that have the same sides, the largest first.
std::vector<Level> find_pairs(const Outputs& outputs) {
  if (outputs.tensors.size() < 4 ||
      std::ranges::count(outputs.tensors, 4, &Tensor::rank) != std::ssize(outputs.tensors))
    return {};
  for (const int field_axis : {1, 3}) {
    std::map<Size, Level, std::greater<>> by_size;
    for (const auto& tensor : outputs.tensors) {
      const Table table(tensor, field_axis);
      by_size[{table.columns(), table.rows()}].grids.push_back({tensor.name, table});
    }
    std::vector<Level> levels;
    for (const auto& [size, level] : by_size) {
      if (level.grids.size() == 2) levels.push_back(level);
    }
    if (2 * levels.size() == outputs.tensors.size()) return levels;
  }
  return {};
}

bool fit(const std::vector<Level>& levels, const Priors& priors) {
  return std::ranges::equal(levels, priors.levels, [](const Level& level, const PriorLevel& wanted) {
    const auto [few, many] = std::minmax({level.grids[0].table.fields(), level.grids[1].table.fields()});
    return (few == 4 * wanted.count() || many == 4 * wanted.count()) && few % wanted.count() == 0 &&
           many % wanted.count() == 0;
  });
}

// The known set that has as many priors as the outputs, or null.
const char* guess_priors(const Outputs& outputs) {
  const auto joined = find_joined_pair(outputs);
  const auto levels = find_pairs(outputs);
  for (const char* name : {"ultraface", "mobilenet", "vgg", "s3fd"}) {
    const Priors priors = Priors::named(name);
    if (joined ? priors.count(outputs.input) == joined->boxes.table.cells() : fit(levels, priors)) return name;
  }
  return nullptr;
}

bool is_tensorflows(const Graph& graph, const BoxList& list) {
  return graph.meta("format") == ".tflite" || list.boxes->is_named({"detection_boxes", "tflite_detection"});
}

// On its finest level S3FD has several logits for the background, of which the highest counts. The last is the face.
void collect_faces(const Table& logits, const BoxOf& box_of, Candidates& found) {
  const Table background = logits.slice(0, logits.fields() - 1);
  const Scores scores(true, found.threshold());
  for (int cell = 0; cell < logits.cells(); ++cell) {
    const float lead = logits.at(cell, background.fields()) - background.best(cell).second;
    if (lead >= scores.bar()) found.add(box_of(cell), scores(lead), 1);
  }
}

void collect_offsets(const Table& offsets, const Table& scores, const BoxOf& prior_of, const Recipe& recipe,
                     Candidates& found) {
  const BoxOf box_of = [&](int cell) { return prior_box(offsets, cell, prior_of(cell), recipe.variances); };
  if (recipe.priors == "s3fd" && recipe.activation == Activation::softmax) return collect_faces(scores, box_of, found);
  collect_each(scores, recipe.first_class, recipe.activation, box_of, found);
}

// The priors of a joined output stand level by level and cell by cell.
Box joined_prior(const Priors& priors, int index, Size input) {
  for (const auto& level : priors.levels) {
    const Size grid = level.grid(input);
    const int count = grid.width * grid.height * level.count();
    if (index < count) return priors.box(level, grid, index / level.count(), index % level.count(), input);
    index -= count;
  }
  return {};
}

class Ssd final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "ssd"; }
  [[nodiscard]] std::string_view group() const override { return "ssd"; }

  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    if (const auto list = BoxList::find(outputs)) {
      const bool is_torchvisions =
          graph.has(Op::nms) && !graph.has(Op::roi_align) && graph.applies(list->scores->name, Op::softmax);
      return is_torchvisions || is_tensorflows(graph, *list);
    }
    const auto joined = find_joined_pair(outputs);
    return guess_priors(outputs) != nullptr || (joined && graph.applies(joined->scores.name, Op::softmax) &&
                                                !graph.applies(joined->boxes.name, Op::sigmoid));
  }

  void describe(const Graph& graph, const Settings& stated, Settings& recipe) const override {
    const auto outputs = graph.output_tensors();
    assume(recipe, {{"input.order", "rgb"}, {"input.fit", "stretch"}, {"input.scale", "1/255"}});
    if (const auto list = BoxList::find(outputs)) {
      if (!is_tensorflows(graph, *list)) return list->describe_background(graph, Op::softmax, recipe);
      assume(recipe, {{"input.scale", "2/255"}, {"input.mean", "1"}, {"boxes", "yx-fractions"}});
      recipe.set("first_class", list->boxes->is_named({"detection_boxes"}) ? "1" : "0", assumed);
      return;
    }
    recipe.set("first_class", "1", assumed);
    const auto joined = find_joined_pair(outputs);
    const bool decoded = joined && graph.applies(joined->boxes.name, Op::exp);
    recipe.set("boxes", decoded ? "fractions" : "offsets", decoded ? assumed : from_graph);
    const auto squashed =
        std::ranges::find_if(graph.outputs, [&](const auto& port) { return graph.applies(port.name, Op::softmax); });
    describe_scores(graph, joined ? joined->scores.name : (squashed != graph.outputs.end() ? squashed->name : ""),
                    "softmax", recipe);

    const char* guess = guess_priors(outputs);
    const std::string priors = stated.has("priors") || guess == nullptr ? stated.text("priors") : guess;
    if (!decoded && !priors.empty() && !stated.has("strides")) recipe.set("priors", priors, assumed);
    if (priors == "ultraface") assume(recipe, {{"input.scale", "1"}, {"input.mean", "127"}, {"input.std", "128"}});
    if (priors == "mobilenet" || priors == "horizon") {
      assume(recipe, {{"input.order", "bgr"}, {"input.scale", "2/255"}, {"input.mean", "1"}});
    }
    if (priors == "s3fd") {
      assume(recipe,
             {{"input.order", "bgr"}, {"input.scale", "1"}, {"input.mean", "104,117,123"}, {"input.fit", "letterbox"}});
    }
    if (priors == "ultraface" || priors == "s3fd") {
      if (!joined || joined->scores.table.fields() == 2) assume(recipe, {{"labels", "face"}});
    }
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    if (BoxList::find(outputs)) return std::nullopt;
    std::vector<int> counts;
    if (const auto joined = find_joined_pair(outputs)) {
      if (recipe.boxes == BoxUnits::offsets) joined_priors(*joined, recipe, outputs.input);
      counts.push_back(joined->scores.table.fields() - recipe.first_class);
    } else {
      const Priors priors = Priors::of(recipe);
      const auto pairs = level_pairs(outputs, priors);
      for (size_t i = 0; i < pairs.size(); ++i) {
        counts.push_back((pairs[i].scores.table.fields() / priors.levels[i].count()) - recipe.first_class);
      }
    }
    return recipe.priors == "s3fd" ? 1 : common_class_count(counts);
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    const Size input = outputs.input;
    if (const auto list = BoxList::find(outputs)) return list->collect(input, recipe.boxes, found);
    if (recipe.priors == "vgg") found.clip_to_input();  // as torchvision does
    const auto joined = find_joined_pair(outputs);
    if (!joined) return collect_levels(outputs, recipe, found);
    const Table& boxes = joined->boxes.table;
    if (recipe.boxes == BoxUnits::offsets) {
      const Priors priors = joined_priors(*joined, recipe, input);
      collect_offsets(
          boxes, joined->scores.table, [&](int cell) { return joined_prior(priors, cell, input); }, recipe, found);
    } else {
      const Affine to_input = to_input_pixels(recipe.boxes, input);
      collect_each(
          joined->scores.table, recipe.first_class, recipe.activation,
          [&](int cell) { return to_input(corner_box(boxes, cell)); }, found);
    }
  }

  void collect_levels(const Outputs& outputs, const Recipe& recipe, Candidates& found) const {
    const Priors priors = Priors::of(recipe);
    const auto pairs = level_pairs(outputs, priors);
    for (size_t i = 0; i < pairs.size(); ++i) {
      const PriorLevel& level = priors.levels[i];
      const Table& scores = pairs[i].scores.table;
      const int classes = scores.fields() / level.count();
      for (int prior = 0; prior < level.count(); ++prior) {
        const auto prior_of = [&](int cell) {
          return priors.box(level, {scores.columns(), scores.rows()}, cell, prior, outputs.input);
        };
        collect_offsets(pairs[i].boxes.table.slice(4 * prior, 4), scores.slice(classes * prior, classes), prior_of,
                        recipe, found);
      }
    }
  }

  static Priors joined_priors(const Pair& joined, const Recipe& recipe, Size input) {
    Priors priors = Priors::of(recipe);
    if (priors.count(input) != joined.boxes.table.cells()) {
      throw ConfigError(
          "its outputs have {} boxes, but the recipe makes {} priors; check `priors`, `strides` and `anchor_counts`",
          joined.boxes.table.cells(), priors.count(input));
    }
    return priors;
  }

  [[nodiscard]] std::vector<Pair> level_pairs(const Outputs& outputs, const Priors& priors) const {
    const auto levels = find_pairs(outputs);
    if (!fit(levels, priors)) {
      refuse_outputs(
          *this, outputs,
          "scores and boxes, joined or for each level of its `priors`, or a list of boxes, classes and scores");
    }
    std::vector<Pair> pairs;
    pairs.reserve(levels.size());
    for (size_t i = 0; i < levels.size(); ++i) pairs.push_back(split_pair(levels[i], priors.levels[i].count()));
    return pairs;
  }
};

}  // namespace

const Family& ssd_family() {
  static const Ssd family;
  return family;
}

}  // namespace fovea
