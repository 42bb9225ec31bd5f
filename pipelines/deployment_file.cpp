// Deployments as YAML.
#include "framework/config/yaml.hpp"
#include "framework/image/pyramid.hpp"
#include "framework/model/placement.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "pipelines/deployment.hpp"
#include "plugins/base/element.hpp"

namespace fovea {
namespace {

using Member = YamlFile::Member;

constexpr int format_version = 1;
constexpr size_t longest_list = 1000;  // of stages or outputs; an alias could repeat it for every source

template <typename Map>
std::vector<std::string> names_in(const Map& map) {
  std::vector<std::string> names;
  names.reserve(map.size());
  for (const auto& [name, value] : map) names.push_back(name);
  return names;
}

[[noreturn]] void refuse(const Member& member, const char* what, const std::vector<std::string>& known) {
  throw ConfigError("{}: unknown {} '{}'; {}", member.place, what, member.key, suggest(member.key, known));
}

class Reader {
 public:
  explicit Reader(const fs::path& path) : file_(path) {}

  Deployment read() {
    std::map<std::string, YAML::Node> sections;
    for (const char* name : {"version", "groups", "models", "stages", "sources", "outputs"})
      sections[name] = YAML::Node();
    for (const auto& member : file_.members(file_.root())) {
      if (!sections.contains(member.key)) refuse(member, "key", names_in(sections));
      sections[member.key].reset(member.value);
    }
    if (const auto& version = sections["version"]; !version.IsNull() && version.as<int>(0) != format_version) {
      throw ConfigError("{}: this Fovea reads version {} only", file_.place(version), format_version);
    }
    for (const auto& group : file_.members(sections["groups"])) {
      const Settings& settings =
          deployment_.groups.emplace(group.key, read_settings(group, group_keys())).first->second;
      if (!settings.has("share")) throw ConfigError("{}: '{}' has no `share`", group.place, group.key);
    }
    for (const auto& model : file_.members(sections["models"])) {
      deployment_.models.emplace(model.key, read_settings(model, model_section_keys()));
      deployment_.stages.push_back({model.key});
    }
    if (!sections["stages"].IsNull()) deployment_.stages = read_stages(sections["stages"]);
    for (const auto& source : file_.members(sections["sources"])) read_source(source);
    for (const auto& output : items(sections["outputs"])) {
      if (!output_kinds().contains(output.key)) refuse(output, "output", names_in(output_kinds()));
      deployment_.outputs.push_back({output.key, read_settings(output, output_kinds().at(output.key)->keys)});
    }
    if (deployment_.sources.empty()) throw ConfigError("{}: there are no `sources`", file_.place(file_.root()));
    if (deployment_.models.empty()) throw ConfigError("{}: there are no `models`", file_.place(file_.root()));
    return std::move(deployment_);
  }

 private:
  // The items of a list of "- kind: settings".
  [[nodiscard]] std::vector<Member> items(const YAML::Node& list) const {
    if (!list.IsNull() && (!list.IsSequence() || list.size() > longest_list)) {
      throw ConfigError("{}: expected a list of up to {} lines that start with '- '", file_.place(list), longest_list);
    }
    std::vector<Member> found;
    for (const auto& item : list) {
      const auto members = file_.members(item);
      if (members.size() != 1)
        throw ConfigError("{}: expected one 'kind: settings' after each '- '", file_.place(item));
      found.push_back(members[0]);
    }
    return found;
  }

  // `other_key` is left for the caller.
  [[nodiscard]] Settings read_settings(const Member& section, const Keys& keys, std::string_view other_key = {}) const {
    Settings settings(keys);
    if (section.value.IsScalar()) {
      file_.read({keys[0].name, section.place, section.value}, settings);
      return settings;
    }
    for (const auto& member : file_.members(section.value)) {
      if (other_key.empty() || member.key != other_key) file_.read(member, settings);
    }
    if (settings.text(keys[0].name).empty())
      throw ConfigError("{}: '{}' has no `{}`", section.place, section.key, keys[0].name);
    return settings;
  }

  [[nodiscard]] Deployment::Stages read_stages(const YAML::Node& list) const {
    Deployment::Stages stages;
    for (const auto& stage : items(list)) {
      if (stage.key == "pyramid") {
        stages.push_back({"", Settings(pyramid_keys())});
        file_.read_all(stage.value, stages.back().settings);
        continue;
      }
      if (stage.key != "infer") refuse(stage, "stage", {"infer", "pyramid"});
      const Settings settings = read_settings(stage, infer_stage_keys());
      const auto& model = settings.text("model");
      if (!deployment_.models.contains(model)) refuse({model, stage.place}, "model", names_in(deployment_.models));
      stages.push_back({model, settings});
    }
    return stages;
  }

  void read_source(const Member& section) {
    Deployment::Source source{section.key, read_settings(section, source_section_keys(), "stages")};
    for (const auto& member : file_.members(section.value.IsMap() ? section.value : YAML::Node())) {
      if (member.key == "stages" && !member.value.IsNull()) source.stages = read_stages(member.value);
    }
    deployment_.sources.push_back(std::move(source));
  }

  YamlFile file_;
  Deployment deployment_;
};

YAML::Node with_absolute_paths(Settings settings) {
  for (const auto& key : settings.keys()) {
    const auto text = settings.text(key.name);
    std::error_code not_a_path;
    const bool may_be_file = key.kind == Kind::name_or_path || key.kind == Kind::list_or_file;
    const bool is_path = key.kind == Kind::path && text != "-" && text.find("://") == std::string::npos;
    if (settings.has(key.name) && (is_path || (may_be_file && fs::exists(text, not_a_path)))) {
      settings.set(key.name, fs::absolute(text).lexically_normal().string(), settings.origin(key.name));
    }
  }
  return to_yaml(settings);
}

YAML::Node item(const std::string& kind, const YAML::Node& settings) {
  YAML::Node node;
  node[kind] = settings;
  return node;
}

YAML::Node stages_node(const Deployment::Stages& stages) {
  YAML::Node list(YAML::NodeType::Sequence);
  for (const auto& [model, settings] : stages) {
    const bool is_plain = !model.empty() && settings.entries().size() <= 1;
    list.push_back(item(model.empty() ? "pyramid" : "infer", is_plain ? YAML::Node(model) : to_yaml(settings)));
  }
  return list;
}

}  // namespace

Deployment read_deployment(const fs::path& path) {
  return Reader(path).read();
}

std::string deployment_text(const Deployment& deployment) {
  YAML::Node root;
  root["version"] = format_version;
  for (const auto& [name, group] : deployment.groups) root["groups"][name] = to_yaml(group);
  for (const auto& [name, model] : deployment.models) root["models"][name] = with_absolute_paths(model);
  root["stages"] = stages_node(deployment.stages);
  root["sources"] = YAML::Node(YAML::NodeType::Map);
  for (const auto& source : deployment.sources) {
    auto node = with_absolute_paths(source.settings);
    if (source.stages) node["stages"] = stages_node(*source.stages);
    root["sources"].force_insert(source.name, node);
  }
  for (const auto& output : deployment.outputs) {
    root["outputs"].push_back(item(output.kind, with_absolute_paths(output.settings)));
  }
  return YAML::Dump(root) + '\n';
}

}  // namespace fovea
