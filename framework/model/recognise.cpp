#include "framework/model/recognise.hpp"

#include <fmt/ranges.h>

#include "framework/model/feed.hpp"
#include "framework/model/labels.hpp"
#include "framework/model/scripts.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

bool recognises(const Family& family, const Graph& graph) {
  try {
    return family.recognises(graph);
  } catch (const ConfigError&) {
    return false;
  }
}

bool could_read(const Family& family, const Graph& graph, const Settings& stated) {
  try {
    complete_recipe("", graph, stated, family);
    return true;
  } catch (const ConfigError&) {
    return false;
  }
}

const Family& load_family(const Settings& stated) {
  if (names_script(stated.text("decoder"))) return scripts().decoder(stated.text("decoder"));
  try {
    return *library_function<decltype(fovea_family_1)>(stated.text("decoder"), "fovea_family_1")();
  } catch (const Error& error) {
    throw ConfigError("{}: decoder: {}; it must be built against this Fovea's headers", stated.origin("decoder"),
                      error.what());
  }
}

}  // namespace

const Family& choose_family(const std::string& name, const Graph& graph, const Settings& stated, Families families) {
  try {
    Settings checked = stated;
    complete_inputs(graph, checked);  // or no family would seem to suit
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", name, error.what());
  }
  if (stated.has("decoder")) return load_family(stated);
  std::vector<std::string> names;
  std::vector<const Family*> matches;
  for (const Family* family : families) {
    names.emplace_back(family->name());
    const bool named = lower_case(stated.text("family")) == family->name();
    if (stated.has("family") ? named : recognises(*family, graph)) matches.push_back(family);
  }
  if (matches.size() == 1) return *matches[0];
  if (stated.has("family")) {
    throw ConfigError("{}: family: '{}' is not known; {}", stated.origin("family"), stated.text("family"),
                      suggest(stated.text("family"), names));
  }
  if (matches.empty()) {
    std::ranges::copy_if(families, std::back_inserter(matches),
                         [&](const Family* family) { return could_read(*family, graph, stated); });
    // An embedding has no labels, so a vector with as many values as there are labels is a classifier's.
    const auto classifier = std::ranges::find(matches, FindingKind::classes, &Family::finds);
    if (stated.has("labels") && classifier != matches.end()) return **classifier;
  }
  if (!matches.empty()) names.clear();
  for (const Family* family : matches) names.emplace_back(family->name());
  throw ConfigError("{}: cannot tell how to read its outputs ({}); if it is one of {}, set `family`", name,
                    shapes_text(graph.output_tensors().tensors), fmt::join(names, ", "));
}

void assume_coco_labels(std::int64_t classes, Settings& recipe) {
  if (classes == 80 || classes == 90) recipe.set("labels", fmt::format("coco{}.txt", classes), assumed);
}

Settings complete_recipe(const std::string& name, const Graph& graph, const Settings& stated, const Family& family) {
  Settings entries(recipe_keys());
  try {
    entries.set("family", family.name(), from_graph);
    entries.set("input.size", fmt::format("{}x{}", graph.input_size.width, graph.input_size.height),
                graph.free_size ? assumed : from_graph);
    family.describe(graph, stated, entries);
    for (const char* key : {"activation", "boxes"}) {  // operations that are not shown may still be there
      if (graph.opaque && entries.has(key)) entries.set(key, std::string(entries.text(key)), assumed);
    }
    entries.overlay(stated);
    if (graph.grey || !graph.colours.empty())
      entries.set("input.order", graph.colours == "bgr" ? "bgr" : "rgb", from_graph);
    for (const char* key : {"input.order", "input.fit"}) {
      if (!entries.has(key)) throw ConfigError("set `{}`; the family {} has no usual one", key, family.name());
    }
    const Graph::Value& input = graph.values[graph.input.value];
    if (input.type == ElementType::u8 && (input.step == 0 || input.step == 1)) {
      for (const char* key : {"input.scale", "input.std"}) entries.set(key, "1", from_graph);
      entries.set("input.mean", "0", from_graph);
    }

    complete_inputs(graph, entries);
    const Recipe recipe(entries);
    const auto classes = family.count_classes(graph.output_tensors(), recipe);
    if (!classes) read_labels(entries, BlankLines::refuse);
    if (recipe.labels.empty()) {
      if (family.finds() == FindingKind::objects && classes) assume_coco_labels(*classes, entries);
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
