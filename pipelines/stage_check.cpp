#include "pipelines/checks.hpp"

#include <algorithm>

#include <set>

#include "framework/effort/attention.hpp"
#include "framework/model/scripts.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "framework/tracking/schedule.hpp"
#include "framework/zones/zones.hpp"
#include "postprocess/decoder.hpp"
#include "postprocess/gallery.hpp"

namespace fovea {
namespace {

// The names by which a later stage can ask for this one's objects.
void add_findable(const Model& model, const Settings& settings, const std::string& name, std::set<std::string>& names) {
  const FindingKind kind = model.family().finds();
  if (kind == FindingKind::objects) {
    const auto classes = settings.list("classes");
    const auto labels = model.all_labels();
    for (int id = 0; id < std::ssize(labels); ++id) {
      const auto is_it = [&](const std::string& kept) {
        return lower_case(kept) == lower_case(labels[id]) || to_integer(kept) == id;
      };
      if (classes.empty() || std::ranges::any_of(classes, is_it)) names.insert(lower_case(labels[id]));
    }
  } else if (kind != FindingKind::map && (settings.has("regions") || settings.has("tiles"))) {
    names.insert({"region", "tile"});
  } else {
    return;
  }
  names.insert({"all", lower_case(settings.has("model_name") ? settings.text("model_name") : name)});
}

// `stages` names those that could have found them.
void check_findable(const std::vector<std::string>& names, const Settings& settings,
                    const std::set<std::string>& findable, const char* stages) {
  for (const auto& name : names) {
    if (findable.empty())
      throw ConfigError("{}: `objects` needs an earlier stage of a deployment that finds some",
                        settings.origin("objects"));
    // A model without labels may give any number.
    if (findable.contains(lower_case(name)) || name.starts_with("class ")) continue;
    throw ConfigError("{}: objects: no {} finds '{}'; {}", settings.origin("objects"), stages, name,
                      suggest(name, {findable.begin(), findable.end()}));
  }
}

// The groups of one device.
using Ledgers = std::map<const Scheduler*, Shares>;

void check_placement(const Settings& settings, const Scheduler& device, Ledgers& ledgers) {
  const Placement placement = read_placement(settings);
  const char* key = "cores";
  try {
    device.check(placement);
    key = "share";
    ledgers.try_emplace(&device, device.threads()).first->second.join(placement.group);
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", settings.origin(key), error.what());
  }
}

// What the stages so far give.
struct Chain {
  std::set<std::string> findable;
  std::set<std::string> on_every_frame;
  bool is_known = true;  // another vendor's element, or a function, may find anything
  bool is_tracked = false;
};

void check_function(const Settings& settings) {
  try {
    scripts().stage(settings.text("function"));
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", settings.origin("function"), error.what());
  }
}

void check_own_stage(const Deployment::Stage& stage, const Chain& chain) {
  const Settings& settings = stage.settings;
  const auto check_names = [&](const std::vector<std::string>& names, const std::set<std::string>& known,
                               const char* what) {
    for (const auto& name : names) {
      const auto is_it = [&](const std::string& each) {
        return lower_case(name) == each || (stage.name == "zones" && name == class_word(each));
      };
      if (!chain.is_known || std::ranges::any_of(known, is_it)) continue;
      throw ConfigError("{}: no earlier stage finds '{}'{}; {}", settings.entries().begin()->second.origin, name, what,
                        suggest(name, {known.begin(), known.end()}));
    }
  };
  if (stage.name == "python") check_function(settings);
  if (stage.name == "pyramid") const PyramidPlan checks_levels(settings);
  if (stage.name == "overlay") check_names(settings.list("blur"), chain.on_every_frame, " on every frame, to blur it");

  if (stage.name != "zones") return;
  if (settings.has("ignore") && chain.is_tracked)
    throw ConfigError("{}: `ignore` belongs before the stage `track`, or under a source", settings.origin("ignore"));
  check_names(Zones(settings).classes(), chain.findable, "");
  if ((settings.has("lines") || settings.has("zones")) && !chain.is_tracked) {
    throw ConfigError("{}: lines and zones need an earlier stage `track`",
                      settings.origin(settings.has("lines") ? "lines" : "zones"));
  }
}

void check_infer_stage(Deployment& deployment, const Deployment::Stage& stage, Model& model, Chain& chain,
                       Ledgers& ledgers) {
  const Settings settings = deployment.settings_of(stage);
  const Decoder checks_classes(model, settings);
  const ViewPlan plan(model, settings);
  const Schedule checks_keys(model, plan, settings);
  const bool skips = Attention::open(model, plan, settings) != nullptr;
  if (skips && chain.is_tracked && model.family().finds() == FindingKind::objects)
    throw ConfigError("{}: a detector with less `effort` belongs before the stage `track`", settings.origin("effort"));
  if (chain.is_known) check_findable(plan.objects(), settings, chain.findable, "earlier stage");
  if (settings.flag("once") && !chain.is_tracked)
    throw ConfigError("{}: `once` needs an earlier stage `track`", settings.origin("once"));
  add_findable(model, settings, stage.name, chain.findable);
  if (!skips && !settings.flag("once") && settings.number("every") == 0)
    add_findable(model, settings, stage.name, chain.on_every_frame);
  check_placement(settings, *model.scheduler(), ledgers);
  if (auto gallery = Gallery::open(settings)) deployment.galleries.emplace(stage.name, std::move(gallery));
}

Chain check_chain(Deployment& deployment, const Deployment::Stages& stages, const Models& models, Ledgers& ledgers) {
  using Kind = Deployment::Stage::Kind;
  Chain chain;
  for (const auto& stage : stages) {
    const bool is_loaded = stage.kind == Kind::infer && models.contains(stage.name);
    const bool is_sound = deployment.mistakes.attempt([&] {
      if (stage.kind == Kind::own) check_own_stage(stage, chain);
      if (stage.kind == Kind::infer && !deployment.models.contains(stage.name))
        throw ConfigError("a source from the API still uses the model '{}'", stage.name);
      if (is_loaded) check_infer_stage(deployment, stage, *models.at(stage.name), chain, ledgers);
    });
    chain.is_known = chain.is_known && is_sound && (stage.kind == Kind::own ? stage.name != "python" : is_loaded);
    chain.is_tracked = chain.is_tracked || stage.tracks() ||
                       (stage.kind == Kind::mistaken && std::ranges::none_of(stages, &Deployment::Stage::tracks));
  }
  return chain;
}

}  // namespace

void check_stages(Deployment& deployment, const Models& models) {
  Ledgers ledgers;
  Chain all;
  const auto check = [&](const Deployment::Stages& stages) {
    Chain chain = check_chain(deployment, stages, models, ledgers);
    all.findable.merge(chain.findable);
    all.is_known = all.is_known && chain.is_known;
  };
  const auto has_own = [](const Deployment::Source& source) { return source.stages.has_value(); };
  if (deployment.api || !std::ranges::all_of(deployment.sources, has_own)) check(deployment.stages);
  for (const auto& source : deployment.sources) {
    const auto stages = deployment.stages_of(source);
    if (source.settings.has("record_uri") &&
        std::ranges::any_of(stages, [](const auto& stage) { return stage.settings.has("blur"); })) {
      deployment.mistakes.add(source.settings.origin("record_uri") +
                              ": `record_uri` is not decoded, so it does not go with `blur`");
    }
    if (source.stages || stages.size() != deployment.stages.size()) check(stages);
  }
  // Other sources may come through the API, and one without a model may get its objects from a feed.
  if (deployment.api || !all.is_known || all.findable.empty()) return;
  for (const auto& output : deployment.outputs) {
    if (output.kind != "jpeg") continue;
    deployment.mistakes.attempt(
        [&] { check_findable(output.settings.list("objects"), output.settings, all.findable, "stage"); });
  }
}

}  // namespace fovea
