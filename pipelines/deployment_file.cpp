// Reading deployments from YAML.
#include <set>

#include "framework/config/yaml.hpp"
#include "framework/effort/attention.hpp"
#include "framework/model/placement.hpp"
#include "framework/support/text.hpp"
#include "pipelines/deployment.hpp"
#include "pipelines/stock_stage.hpp"
#include "plugins/base/element.hpp"

namespace fovea {
namespace {

using Member = YamlFile::Member;
using Stage = Deployment::Stage;

constexpr size_t longest_list = 1000;  // of stages or outputs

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

// A mistake costs the part that it stands in, and reading goes on.
class Reader {
 public:
  Reader(YamlFile file, Deployment& deployment, bool trusted)
      : file_(std::move(file)), deployment_(deployment), trusted_(trusted) {}

  void read(const std::optional<std::vector<std::string>>& only) {
    std::map<std::string, Member> sections;
    for (const char* name : {"version", "effort", "groups", "models", "stages", "sources", "outputs", "api", "view"})
      sections.emplace(name, Member{name});
    const bool all_known = each(file_.root(), [&](const Member& member) {
      if (member.key.starts_with("x-")) return;  // a place for anchors
      if (!sections.contains(member.key)) refuse(member, "key", names_in(sections));
      sections.at(member.key).place = member.place;
      sections.at(member.key).value.reset(member.value);
    });
    const auto section = [&](const char* name) { return sections.at(name).value; };
    if (!section("version").IsNull() && section("version").as<int>(0) != deployment_version) {
      throw ConfigError("{}: this Fovea reads version {} only", file_.place(section("version")), deployment_version);
    }
    if (Settings site(effort_keys());
        !section("effort").IsNull() && attempt([&] { file_.read(sections.at("effort"), site); }))
      deployment_.effort = site.entries().at("effort");
    each(section("groups"), [&](const Member& group) { read_group(group); });
    any_model_may_exist_ = !each(section("models"), [&](const Member& model) { read_model(model); }) ||
                           (!all_known && section("models").IsNull());
    if (!section("stages").IsNull()) deployment_.stages = read_stages(section("stages"));
    read_sources(section("sources"), only);
    for (const auto& output : items(section("outputs"))) attempt([&] { read_output(output); });
    if (!sections.at("api").place.empty()) deployment_.api = read_settings(sections.at("api"), api_keys());
    if (!sections.at("view").place.empty()) deployment_.view = read_settings(sections.at("view"), view_section_keys());
    if (deployment_.mistakes.any()) return;
    if (deployment_.sources.empty() && !deployment_.api)
      deployment_.mistakes.add(file_.place(file_.root()) + ": there are no `sources`");
    if (deployment_.models.empty()) deployment_.mistakes.add(file_.place(file_.root()) + ": there are no `models`");
  }

  void read_source(const Member& section) {
    auto settings = read_settings(section, source_section_keys(), "stages");
    std::optional<Deployment::Stages> stages;
    each(section.value.IsMap() ? section.value : YAML::Node(), [&](const Member& member) {
      if (member.key == "stages" && !member.value.IsNull()) stages = read_stages(member.value);
      if (member.key != "pipeline") return;
      if (!trusted_) throw ConfigError("a `pipeline` may stand only in the deployment's file");
      if (!member.value.Scalar().contains("${")) return;
      throw ConfigError("{}: pipeline: it takes no variables, since their text would become part of it", member.place);
    });
    if (settings) deployment_.sources.push_back({section.key, *settings, stages});
  }

  [[nodiscard]] const YAML::Node& root() const { return file_.root(); }

 private:
  template <typename Action>
  bool attempt(const Action& action) {
    return deployment_.mistakes.attempt(action);
  }

  // Whether all went well.
  template <typename Action>
  bool each(const YAML::Node& mapping, const Action& action) {
    std::vector<Member> members;
    bool sound = attempt([&] { members = file_.members(mapping); });
    for (const auto& member : members) sound = attempt([&] { action(member); }) && sound;
    return sound;
  }

  // The items of a list of "- kind: settings" or "- kind".
  std::vector<Member> items(const YAML::Node& list) {
    std::vector<Member> found;
    if (!list.IsNull() && (!list.IsSequence() || list.size() > longest_list)) {
      deployment_.mistakes.add(
          fmt::format("{}: expected a list of up to {} lines that start with '- '", file_.place(list), longest_list));
      return found;
    }
    for (const auto& item : list) {
      attempt([&] {
        if (item.IsScalar()) return found.push_back({item.Scalar(), file_.place(item), YAML::Node()});
        const auto members = file_.members(item);
        if (members.size() != 1)
          throw ConfigError("{}: expected one 'kind: settings' after each '- '", file_.place(item));
        found.push_back(members[0]);
      });
    }
    return found;
  }

  // Empty if it has a mistake. `other_key` is left for the caller.
  std::optional<Settings> read_settings(const Member& section, const Keys& keys, std::string_view other_key = {}) {
    Settings settings(keys);
    const auto read = [&](const Member& member) {
      if (other_key.empty() || member.key != other_key) file_.read(member, settings);
    };
    const bool sound = section.value.IsScalar() ? attempt([&] { read({keys[0].name, section.place, section.value}); })
                                                : each(section.value, read);
    if (!sound) return std::nullopt;
    if (!settings.text(keys[0].name).empty() || settings.has("pipeline")) return settings;
    deployment_.mistakes.add(fmt::format("{}: '{}' has no `{}`", section.place, section.key, keys[0].name));
    return std::nullopt;
  }

  void read_sources(const YAML::Node& section, const std::optional<std::vector<std::string>>& only) {
    auto missing = only ? std::set(only->begin(), only->end()) : std::set<std::string>();
    each(section, [&](const Member& source) {
      if (!only || missing.erase(source.key) > 0) read_source(source);
    });
    for (const auto& name : missing)
      deployment_.mistakes.add(
          fmt::format("{}: `only` names '{}', which is no source", file_.place(file_.root()), name));
  }

  void read_group(const Member& group) {
    const auto settings = read_settings(group, group_keys());
    const bool has_share = settings && settings->has("share");
    // A stand-in spares its models a second complaint.
    deployment_.groups.emplace(group.key, has_share ? *settings : Settings(group_keys(), {{"share", "1"}}));
    if (settings && !has_share) throw ConfigError("{}: '{}' has no `share`", group.place, group.key);
  }

  void read_model(const Member& model) {
    const auto settings = read_settings(model, model_section_keys());
    settings ? static_cast<void>(deployment_.models.emplace(model.key, *settings))
             : static_cast<void>(mistaken_models_.insert(model.key));
    deployment_.stages.push_back({model.key, settings ? Stage::Kind::infer : Stage::Kind::mistaken});
  }

  void read_output(const Member& output) {
    if (!output_kinds().contains(output.key)) refuse(output, "output", names_in(output_kinds()));
    if (const auto settings = read_settings(output, output_kinds().at(output.key)->keys))
      deployment_.outputs.push_back({output.key, *settings});
  }

  Deployment::Stages read_stages(const YAML::Node& list) {
    Deployment::Stages stages;
    for (const auto& member : items(list)) {
      std::optional<Stage> stage;
      attempt([&] {
        stage = member.key == "infer" ? read_infer(member)
                                      : (stage_kinds().contains(member.key) ? read_own(member) : read_element(member));
      });
      stages.push_back(stage.value_or(Stage{"", Stage::Kind::mistaken}));
    }
    return stages;
  }

  std::optional<Stage> read_infer(const Member& stage) {
    const auto settings = read_settings(stage, infer_stage_keys());
    if (!settings) return std::nullopt;
    const auto& model = settings->text("model");
    if (deployment_.models.contains(model)) return Stage{model, Stage::Kind::infer, *settings};
    if (!mistaken_models_.contains(model) && !any_model_may_exist_)
      refuse({model, stage.place}, "model", names_in(deployment_.models));
    return std::nullopt;
  }

  std::optional<Stage> read_own(const Member& member) {
    if (member.key == "python") {
      if (!trusted_) throw ConfigError("a stage `python` may stand only in the deployment's file");
      const auto settings = read_settings(member, *stage_kinds().at(member.key).keys);
      return settings ? std::optional(Stage{member.key, Stage::Kind::own, *settings}) : std::nullopt;
    }
    Stage stage{member.key, Stage::Kind::own, Settings(*stage_kinds().at(member.key).keys)};
    return each(member.value, [&](const Member& key) { file_.read(key, stage.settings); }) ? std::optional(stage)
                                                                                           : std::nullopt;
  }

  std::optional<Stage> read_element(const Member& member) {
    if (!trusted_) refuse(member, "stage", own_stage_names());
    check_stock_element(member.key, member.place);
    Stage stage{member.key, Stage::Kind::element};
    const bool sound = each(member.value, [&](const Member& property) {
      if (!property.value.IsScalar())
        throw ConfigError("{}: {}: it takes a single value", property.place, property.key);
      const Settings::Entry entry{file_.expand(property, property.value.Scalar()), property.place};
      check_stock_property(member.key, property.key, entry);
      stage.properties[property.key] = entry;
    });
    return sound ? std::optional(stage) : std::nullopt;
  }

  YamlFile file_;
  Deployment& deployment_;
  bool trusted_;
  std::set<std::string> mistaken_models_;
  bool any_model_may_exist_ = false;  // since their section could not be read
};

}  // namespace

Deployment read_deployment(const fs::path& path, const Reading& reading) {
  Deployment deployment{.folder = reading.folder.empty() ? path.parent_path() : reading.folder};
  Reader(YamlFile(path, YamlFile::Variables::expanded, reading.folder), deployment, true).read(reading.only);
  return deployment;
}

Deployment::Source read_request(const std::string& name, const std::string& text, const Deployment& deployment) {
  Deployment scratch{.models = deployment.models};
  Reader reader(YamlFile(text, "request", deployment.folder), scratch, false);
  reader.read_source({name, "request", reader.root()});
  scratch.mistakes.throw_if_any();
  return scratch.sources.at(0);
}

}  // namespace fovea
