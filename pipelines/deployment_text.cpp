// Writing deployments as YAML.
#include "framework/config/yaml.hpp"
#include "framework/support/secrets.hpp"
#include "pipelines/deployment.hpp"

namespace fovea {
namespace {

using Stage = Deployment::Stage;

YAML::Node item(const std::string& kind, const YAML::Node& settings) {
  YAML::Node node;
  node[kind] = settings;
  return node;
}

class Writer {
 public:
  explicit Writer(bool hides) : hides_(hides) {}

  // With absolute paths.
  [[nodiscard]] YAML::Node section(Settings settings) const {
    for (const auto& key : settings.keys()) {
      if (!settings.has(key.name)) continue;
      auto text = settings.text(key.name);
      std::error_code not_a_path;
      const bool may_be_file = key.kind == Kind::name_or_path || key.kind == Kind::list_or_file;
      const bool is_path = key.kind == Kind::path && !text.empty() && text != "-" && !text.contains("://");
      if (is_path || (may_be_file && fs::exists(text, not_a_path))) text = fs::absolute(text).lexically_normal();
      const bool may_hold_secrets = key.kind == Kind::secret || key.kind == Kind::path || key.kind == Kind::text;
      settings.set(key.name, hides_ && may_hold_secrets ? key.shown(text) : text, settings.origin(key.name));
    }
    return to_yaml(settings);
  }

  [[nodiscard]] YAML::Node stage(const Stage& stage) const {
    if (stage.kind == Stage::Kind::own) return item(stage.name, section(stage.settings));
    if (stage.kind == Stage::Kind::infer) {
      return item("infer", stage.settings.entries().size() <= 1 ? YAML::Node(stage.name) : section(stage.settings));
    }
    YAML::Node properties(YAML::NodeType::Map);
    for (const auto& [name, entry] : stage.properties) {
      properties[name] =
          escape_variables(!hides_ ? entry.text : (is_secret_name(name) ? hidden : hide_secrets(entry.text)));
    }
    return item(stage.name, properties);
  }

  [[nodiscard]] YAML::Node stages(const Deployment::Stages& all) const {
    YAML::Node list(YAML::NodeType::Sequence);
    for (const auto& each : all) list.push_back(stage(each));
    return list;
  }

 private:
  bool hides_;
};

}  // namespace

std::string deployment_text(const Deployment& deployment) {
  deployment.mistakes.throw_if_any();
  const Writer writer(true);
  YAML::Node root;
  root["version"] = deployment_version;
  if (deployment.effort) root["effort"] = deployment.effort->text;
  for (const auto& [name, group] : deployment.groups) root["groups"][name] = writer.section(group);
  for (const auto& [name, model] : deployment.models) root["models"][name] = writer.section(model);
  root["stages"] = writer.stages(deployment.stages);
  root["sources"] = YAML::Node(YAML::NodeType::Map);
  for (const auto& source : deployment.sources) {
    auto node = writer.section(source.settings);
    if (source.stages) node["stages"] = writer.stages(*source.stages);
    root["sources"].force_insert(source.name, node);
  }
  for (const auto& output : deployment.outputs)
    root["outputs"].push_back(item(output.kind, writer.section(output.settings)));
  if (auto api = deployment.api) {
    std::vector<std::string> folders;
    for (const auto& folder : api->list("folders"))
      folders.push_back(fs::absolute(deployment.folder / folder).lexically_normal());
    if (!folders.empty()) api->set("folders", list_text(folders), "");
    root["api"] = writer.section(*api);
  }
  if (deployment.view) root["view"] = writer.section(*deployment.view);
  return YAML::Dump(root) + '\n';
}

std::string pipeline_signature(const Deployment& deployment, const Deployment::Source& source) {
  const Writer writer(false);
  YAML::Node parts;
  parts.push_back(writer.section(source.settings));
  for (const auto& stage : deployment.stages_of(source)) {
    // A gallery whose files have changed is another object.
    if (deployment.galleries.contains(stage.name))
      parts.push_back(fmt::format("{}", deployment.galleries.at(stage.name).get()));
    parts.push_back(stage.kind == Stage::Kind::infer ? item(stage.name, writer.section(deployment.settings_of(stage)))
                                                     : writer.stage(stage));
  }
  for (const auto& output : deployment.all_outputs())
    parts.push_back(item(output.kind, writer.section(output.settings)));
  return YAML::Dump(parts);
}

}  // namespace fovea
