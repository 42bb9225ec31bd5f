#include "postprocess/parts/describe.hpp"

#include "framework/support/error.hpp"

namespace fovea {

void assume(Settings& recipe, std::initializer_list<std::pair<const char*, const char*>> entries) {
  for (const auto& [key, text] : entries) recipe.set(key, text, assumed);
}

void assume_imagenet_input(Settings& recipe, const char* fit) {
  assume(recipe, {{"input.order", "rgb"},
                  {"input.scale", "1/255"},
                  {"input.mean", "0.485,0.456,0.406"},
                  {"input.std", "0.229,0.224,0.225"},
                  {"input.fit", fit}});
}

void assume_torchvision_input(const Graph& graph, Settings& recipe) {
  assume(recipe, {{"input.order", "rgb"}, {"input.scale", "1/255"}});
  if (graph.free_size) {
    assume(recipe, {{"input.fit", "aspect"}, {"input.size", "1333x800"}});
  } else {
    assume(recipe, {{"input.fit", "letterbox"}, {"input.align", "top-left"}, {"input.pad", "114"}});
  }
}

void describe_scores(const Graph& graph, const std::string& output, const char* usual, Settings& recipe) {
  const bool squashed = graph.applies(output, Graph::Op::sigmoid) || graph.applies(output, Graph::Op::softmax);
  recipe.set("activation", squashed ? "none" : usual, squashed ? from_graph : assumed);
}

void describe_heads(const Graph& graph, Settings& recipe) {
  const auto squashes = [&](const Graph::Port& port) { return graph.applies(port.name, Graph::Op::sigmoid); };
  recipe.set("activation", std::ranges::any_of(graph.outputs, squashes) ? "none" : "sigmoid", from_graph);
}

void refuse_outputs(const Family& family, const Outputs& outputs, const char* expected) {
  throw ConfigError("its outputs ({}) do not suit the family {}, which reads {}", shapes_text(outputs.tensors),
                    family.name(), expected);
}

}  // namespace fovea
