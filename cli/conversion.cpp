#include "cli/conversion.hpp"

#include <list>

#include "cli/log.hpp"
#include "framework/config/yaml.hpp"
#include "framework/model/labels.hpp"
#include "framework/support/error.hpp"

namespace fovea::cli {
namespace {

std::string recipe_heading(const std::string& command) {
  return "# Written by fovea " + command;
}

}  // namespace

Settings source_model_settings(const std::string& file, const Settings& options) {
  Settings settings(model_keys(), {{"file", file}});
  for (const auto& [key, entry] : options.entries()) {
    if (key != "precision" && settings.find_key(key) != nullptr) settings.set(key, entry.text, entry.origin);
  }
  return settings;
}

void require_footage(const Settings& options) {
  if (options.has("calibrate")) return;
  throw ConfigError("give --calibrate a video or a folder of stills like those that the model will see");
}

void check_convertible(const Model& model, const char* done) {
  const Graph& graph = model.graph();
  const auto require = [&](bool holds, const char* otherwise) {
    if (!holds) throw ConfigError("{} cannot be {}: {}", model.name(), done, otherwise);
  };
  require(graph.other_inputs.empty(), "it has inputs besides the picture; export it without its postprocess");
  require(graph.batch <= 1 && !graph.unbatched && !graph.grey && graph.tensor(graph.input).type != ElementType::u8,
          "export it with a float input for a batch of one colour picture");
  require(model.recipe().fit != Fit::aspect, "its input must have one size; set --input-fit and --input-size");
}

void write_frames(const fs::path& file, const std::vector<CalibrationFrame>& frames) {
  write_file(file, [&](std::ostream& out) {
    for (const auto& [size, planes] : frames)
      out.write(reinterpret_cast<const char*>(planes.data()), std::ssize(planes));
  });
}

Findings signed_findings(const Outputs& outputs, const Model& model, const Filter& filter,
                         const std::string& signature) {
  Findings found = model.family().decode(outputs, model.recipe(), filter);
  found.move({}, Box::of(outputs.input).pixels());
  const auto sign = [&](auto&... lists) {
    (std::ranges::for_each(lists, [&](auto& finding) { finding.model = signature; }), ...);
  };
  sign(found.objects, found.classes, found.texts, found.embeddings, found.maps);
  for (auto& object : found.objects) object.label = std::to_string(object.class_id);
  for (auto& each : found.classes) each.label = std::to_string(each.class_id);
  return found;
}

FrameResult side_by_side(const Findings& first, const Findings& second, Size input) {
  FrameResult both;
  both.size = input;
  both.add(first);
  both.add(second);
  return both;
}

Settings plain_pixels() {
  return {recipe_keys(), {{"input.scale", "1"}, {"input.mean", "0"}, {"input.std", "1"}}};
}

std::string standalone_recipe(const Settings& stated, const std::string& command) {
  Settings entries = plain_pixels();
  const auto& fit = stated.text("input.fit");
  if (fit == "crop") entries.set("input.crop", "1", "default");
  if (fit == "letterbox") entries.set("input.pad", "0", "default");
  if (fit != "stretch") entries.set("input.align", "center", "default");
  entries.overlay(stated);
  YAML::Node recipe = to_yaml(entries);
  if (entries.has("decoder")) recipe["decoder"] = fs::absolute(entries.text("decoder")).string();
  if (entries.has("labels")) {
    recipe["labels"] = read_labels(entries);
    recipe["labels"].SetStyle(YAML::EmitterStyle::Flow);
  }
  return fmt::format("{}, for the model of the same name. Keep the two together.\n{}\n", recipe_heading(command),
                     YAML::Dump(recipe));
}

// Models that differ in their endings alone would share one recipe.
Product::Product(const std::string& command, fs::path output, std::vector<std::string> endings, const Model& source)
    : output_(std::move(output)), endings_(std::move(endings)) {
  if (output_.extension() != endings_[0]) {
    throw ConfigError("--output: {} must end in {}", output_.string(), endings_[0]);
  }
  const auto recipe = with_ending(".yaml");
  const auto refuse_beside = [&](const fs::path& other) {
    throw ConfigError("{} would share its recipe with {}; choose another name", output_.string(), other.string());
  };
  if (same_file(recipe, fs::path(source.path()).replace_extension(".yaml"))) refuse_beside(source.path());
  for (const char* other : {".onnx", ".xml", ".tflite", ".bin", ".bmodel", ".yml"}) {
    if (std::ranges::count(endings_, other) == 0 && fs::exists(with_ending(other))) refuse_beside(with_ending(other));
  }
  replaceable(recipe, [](const std::string& start) { return start.starts_with(recipe_heading("")); });
  const bool is_earlier = fs::exists(recipe) && read_file(recipe, largest_model).starts_with(recipe_heading(command));
  for (const auto& ending : endings_) {
    const auto file = with_ending(ending);
    if (!fs::exists(file) || (is_earlier && fs::is_regular_file(file))) continue;
    throw ConfigError("{} exists and is not from fovea {}; remove it or choose another name", file.string(), command);
  }
  const PendingFile writable(output_);
}

fs::path Product::with_ending(const std::string& ending) const {
  return fs::path(output_).replace_extension(ending);
}

void Product::write(const std::vector<fs::path>& files, const std::string& recipe) const {
  std::list<PendingFile> pending;
  const auto add = [&](const std::string& ending, const std::string& bytes) {
    if (pending.emplace_front(with_ending(ending)).out() << bytes << std::flush) return;
    throw Error("cannot write {}: {}", with_ending(ending).string(), last_error());
  };
  for (size_t i = 0; i < files.size(); ++i) add(endings_.at(i), read_file(files[i], largest_model));
  add(".yaml", recipe);
  for (auto& file : pending) file.commit();
  say(fmt::format("wrote {} and its recipe {}", output_.string(), with_ending(".yaml").string()));
}

}  // namespace fovea::cli
