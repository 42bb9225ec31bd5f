#include "framework/model/recognise.hpp"

#include <fmt/ranges.h>

#include "framework/model/labels.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr int coco_classes = 80;

}  // namespace

const Family& choose_family(const std::string& name, const Graph& graph, const Settings& stated, Families families) {
  std::vector<std::string> names;
  std::vector<const Family*> matches;
  for (const Family* family : families) {
    names.emplace_back(family->name());
    const bool named = lower_case(stated.text("family")) == family->name();
    if (stated.has("family") ? named : family->recognises(graph)) matches.push_back(family);
  }
  if (matches.size() == 1) return *matches[0];
  if (stated.has("family")) {
    throw ConfigError("{}: family: '{}' is not known; {}", stated.origin("family"), stated.text("family"),
                      suggest(stated.text("family"), names));
  }
  throw ConfigError("{}: cannot tell how to read its outputs ({}); if it is one of {}, set `family`", name,
                    shapes_text(graph.output_tensors().tensors), fmt::join(names, ", "));
}

Settings complete_recipe(const std::string& name, const Graph& graph, const Settings& stated, const Family& family) {
  Settings entries(recipe_keys());
  try {
    entries.set("family", family.name(), from_graph);
    entries.set("input.size", fmt::format("{}x{}", graph.input_size.width, graph.input_size.height),
                graph.free_size ? assumed : from_graph);
    family.describe(graph, stated, entries);
    entries.overlay(stated);
    if (graph.tensor(graph.input).type == ElementType::u8) {
      for (const char* key : {"input.scale", "input.std"}) entries.set(key, "1", from_graph);
      entries.set("input.mean", "0", from_graph);
    }

    const Recipe recipe(entries);
    const auto classes = family.count_classes(graph.output_tensors(), recipe);
    if (!classes) read_labels(entries, BlankLines::refuse);
    if (recipe.labels.empty()) {
      if (classes == coco_classes) entries.set("labels", "coco80.txt", assumed);
    } else if (classes && *classes != std::ssize(recipe.labels)) {
      throw ConfigError("its outputs have {} classes, but there are {} labels ({})", *classes, recipe.labels.size(),
                        entries.origin("labels"));
    }
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", name, error.what());
  }
  return entries;
}

}  // namespace fovea
