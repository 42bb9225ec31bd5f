#include "pipelines/shorthand.hpp"

#include "framework/config/yaml.hpp"
#include "framework/support/error.hpp"
#include "framework/tracking/tracks.hpp"
#include "framework/wire/socket.hpp"
#include "plugins/base/element.hpp"

namespace fovea {
namespace {

const Keys& reading_keys() {
  static const Keys keys{
      {"only", Kind::path, "", "A YAML file with a list of the deployment's sources to run; others are not read"},
      {"folder", Kind::path, "", "The folder that the deployment's paths start from, if not its own"}};
  return keys;
}

Reading reading_of(const Settings& options) {
  Reading reading{options.text("folder")};
  if (!options.has("only")) return reading;
  const YamlFile names(options.text("only"));
  if (!names.root().IsSequence()) throw ConfigError("{}: expected a list, such as [gate, yard]", options.text("only"));
  try {
    reading.only = yaml_list(names.root());
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", options.text("only"), error.what());
  }
  return reading;
}

Deployment of_sources(const std::vector<std::string>& uris, Settings& options) {
  for (const Key& key : reading_keys()) {
    if (options.has(key.name)) throw ConfigError("{} is for a deployment's file", options.origin(key.name));
  }
  if (!options.has("file")) options.set("file", "yolox-nano", "default");
  auto deployment = simple_deployment(uris, options);
  if (options.flag("track") || options.has("max_age")) {
    deployment.stages.push_back({"track", Deployment::Stage::Kind::own, Settings(track_keys())});
    deployment.stages.back().settings.overlay(options);
  }
  return deployment;
}

Deployment of_file(const std::vector<std::string>& operands, const Settings& options) {
  if (operands.size() > 1) throw ConfigError("{} is a deployment, which takes no other sources", operands[0]);
  for (const auto& [name, entry] : options.entries()) {
    const auto is_among = [&key = name](const Keys& keys) { return Settings(keys).find_key(key) != nullptr; };
    if (!is_among(shorthand_keys()) || is_among(reading_keys()) || output_kinds().contains(name) || name == "effort")
      continue;
    throw ConfigError("{} does not apply to a deployment; set `{}` in {}", entry.origin, name, operands[0]);
  }
  auto deployment = read_deployment(operands[0], reading_of(options));
  if (options.has("effort")) deployment.effort = options.entries().at("effort");
  return deployment;
}

}  // namespace

const Keys& shorthand_keys() {
  static const Keys keys = [] {
    Keys source_keys = source_section_keys();
    std::erase_if(source_keys, [](const Key& key) {
      return key.name == "uri" || key.name == "files" || key.name == "pipeline" || key.name == "effort" ||
             Settings(wire::server_keys()).find_key(key.name) != nullptr;
    });
    const Keys own{
        {"json", Kind::path, "", "Write one line of JSON for each frame to this file, or - for standard output"},
        {"video", Kind::path, "", "Write the video with the results drawn on it to this .mp4 or .mkv file"},
        {"jpeg", Kind::path, "", "Write each frame with its results drawn on it to this folder"},
        {"zmq", Kind::text, "", "Publish results and pictures on this ZeroMQ endpoint or port"},
        {"mqtt", Kind::text, "", "Send events and counts to this MQTT broker"},
        {"webhook", Kind::secret, "", "Post events and counts to this address"},
        {"track", Kind::flag, "false", "Give objects ids that last; --lines, --zones and --effort do so too"},
        track_keys()[0]};
    return own + reading_keys() + model_section_keys() + source_keys;
  }();
  return keys;
}

Deployment shorthand_deployment(const std::vector<std::string>& operands, Settings options) {
  if (operands.empty()) throw ConfigError("there is no source");
  auto deployment = is_yaml(operands[0]) ? of_file(operands, options) : of_sources(operands, options);
  for (const auto& [kind, type] : output_kinds()) {
    if (!options.has(kind)) continue;
    Settings& settings = deployment.outputs.emplace_back(Deployment::Output{kind, Settings(type->keys)}).settings;
    settings.set(type->keys[0].name, options.text(kind), options.origin(kind));
    if (settings.find_key("draw") != nullptr) settings.set("draw", "true", options.origin(kind));
  }
  return deployment;
}

}  // namespace fovea
