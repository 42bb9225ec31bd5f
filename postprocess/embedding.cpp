// Embeddings: one vector by which pictures are compared, such as those of people or faces.
#include <cmath>
#include <numeric>

#include "framework/tensor/table.hpp"
#include "postprocess/families.hpp"
#include "postprocess/parts/vectors.hpp"

namespace fovea {
namespace {

class Embedder final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "embedding"; }
  [[nodiscard]] FindingKind finds() const override { return FindingKind::embedding; }

  // By a final norm, by name, or by the input of re-identification or of face recognition.
  [[nodiscard]] bool recognises(const Graph& graph) const override {
    const auto outputs = graph.output_tensors();
    const Tensor& output = only_vector(*this, outputs);
    const auto [width, height] = graph.input_size;
    const bool usual_shapes = Table::row(output).fields() % 128 == 0 && (height >= 2 * width || is_for_faces(graph));
    return graph.applies(output.name, Graph::Op::norm) || output.is_named({"embed", "feat"}) || usual_shapes;
  }

  void describe(const Graph& graph, const Settings& /*stated*/, Settings& recipe) const override {
    assume_imagenet_input(recipe, "stretch");
    if (is_for_faces(graph)) assume(recipe, {{"input.mean", "0.5"}, {"input.std", "0.5"}});
    if (graph.free_size) assume(recipe, {{"input.size", "224"}});
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& /*recipe*/) const override {
    only_vector(*this, outputs);
    return std::nullopt;
  }

  [[nodiscard]] Findings decode(const Outputs& outputs, const Recipe& /*recipe*/,
                                const Filter& /*filter*/) const override {
    auto values = real_values(only_vector(*this, outputs));
    const auto length =
        static_cast<float>(std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0)));
    if (!std::isnormal(length)) return {};
    for (float& value : values) value /= length;
    return {.embeddings = {{std::move(values)}}};
  }

 private:
  static bool is_for_faces(const Graph& graph) { return graph.input_size == Size{112, 112}; }
};

}  // namespace

const Family& embedding_family() {
  static const Embedder family;
  return family;
}

}  // namespace fovea
