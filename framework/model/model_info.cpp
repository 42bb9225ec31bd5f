#include "framework/model/model_info.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/model/recipe.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

using Section = std::map<std::string, Settings::Entry>;

std::map<std::string, Section> read_sections(const fs::path& path) {
  std::map<std::string, Section> sections;
  Section* section = nullptr;
  for (const auto& [number, line] : read_lines(path, 1'000'000)) {
    const auto place = fmt::format("{}:{}", path.string(), number);
    const size_t equals = line.find('=');
    if (line.starts_with('#')) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      section = &sections[line.substr(1, line.size() - 2)];
    } else if (section != nullptr && equals != std::string::npos) {
      (*section)[lower_case(trim(line.substr(0, equals)))] = {std::string(trim(line.substr(equals + 1))), place};
    } else {
      throw ConfigError("{}: expected [name] or key=value", place);
    }
  }
  return sections;
}

// Pixels from 0 to 255 are spread over each range. The file does not say the order of the channels.
void describe_ranges(const Settings::Entry& entry, Settings& recipe) {
  static const Keys keys{{"ranges", Kind::numbers, "", "", -1e6, 1e6}};
  Settings ranges(keys);
  ranges.set("ranges", fmt::to_string(fmt::join(split(entry.text, ";"), ",")), entry.origin);
  const auto ends = ranges.numbers("ranges");
  if (ends.size() != 2 && ends.size() != 6) throw ConfigError("{}: ranges takes 1 or 3 pairs", entry.origin);
  std::vector<float> means;
  std::vector<float> deviations;
  for (size_t i = 0; i < ends.size(); i += 2) {
    if (ends[i + 1] <= ends[i]) throw ConfigError("{}: a range must end above its start", entry.origin);
    deviations.push_back(255 / (ends[i + 1] - ends[i]));
    means.push_back(0 - (ends[i] * deviations.back()));
  }

  recipe.set("input.scale", "1", entry.origin);
  recipe.set("input.mean", fmt::to_string(fmt::join(means, ",")), entry.origin);
  recipe.set("input.std", fmt::to_string(fmt::join(deviations, ",")), entry.origin);
}

void describe_output(const Settings::Entry& id, Settings& recipe) {
  static const std::map<std::string, std::string> families{
      {"yolo-v8-", "yolov8"}, {"ssd-mobilenet-", "ssd"}, {"classification-generic-", "classifier"}};
  for (const auto& [start, family] : families) {
    if (id.text.starts_with(start)) recipe.set("family", family, id.origin);
  }
}

}  // namespace

ModelInfo read_model_info(const fs::path& model, const Graph& graph) {
  ModelInfo info{.recipe = Settings(recipe_keys())};
  auto path = fs::path(model).concat(".modelinfo");
  if (!fs::exists(path)) path = fs::path(model).replace_extension(".modelinfo");
  if (!fs::exists(path)) return info;

  auto sections = read_sections(path);
  if (!sections["modelinfo"]["version"].text.starts_with("1.")) {
    throw ConfigError("{} must have a section [modelinfo] with version=1.0", path.string());
  }
  info.group = sections["modelinfo"]["group-id"].text;
  for (auto& [name, section] : sections) {
    const auto direction = lower_case(section["dir"].text);
    if (direction == "input" && section.contains("ranges")) describe_ranges(section["ranges"], info.recipe);
    if (direction != "output") continue;
    // As in GStreamer, a section whose name is not an output's is matched by its dimensions.
    auto port = std::ranges::find(graph.outputs, name, &Graph::Port::name);
    const auto sides = fmt::to_string(fmt::join(split(section["dims"].text, ","), "x"));
    const auto fits = [&](const Graph::Port& other) { return shape_text(graph.tensor(other).shape) == sides; };
    if (port == graph.outputs.end() && std::ranges::count_if(graph.outputs, fits) == 1) {
      port = std::ranges::find_if(graph.outputs, fits);
    }
    if (port == graph.outputs.end()) {
      throw ConfigError("{}: [{}] is none of the model's outputs ({})", section["dir"].origin, name,
                        shapes_text(graph.output_tensors().tensors));
    }
    info.outputs[port->name] = {section["id"].text, lower_case(section["dims-order"].text) == "col-major"};
    if (section.contains("group-id")) info.group = section["group-id"].text;
    describe_output(section["id"], info.recipe);
  }
  return info;
}

}  // namespace fovea
