#include "pipelines/checks.hpp"

#include <algorithm>

#include <set>

#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "postprocess/decoder.hpp"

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

void check_objects(const ViewPlan& plan, const Settings& settings, const std::set<std::string>& findable) {
  for (const auto& name : plan.objects()) {
    if (findable.empty())
      throw ConfigError("{}: `objects` needs an earlier stage of a deployment that finds some",
                        settings.origin("objects"));
    // A model without labels may give any number.
    if (findable.contains(name) || name.starts_with("class ")) continue;
    throw ConfigError("{}: objects: no earlier stage finds '{}'; {}", settings.origin("objects"), name,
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
    ledgers.try_emplace(&device, device.cores()).first->second.join(placement.group);
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", settings.origin(key), error.what());
  }
}

void check_chain(Deployment& deployment, const Deployment::Stages& stages, const Models& models, Ledgers& ledgers) {
  using Kind = Deployment::Stage::Kind;
  std::set<std::string> findable;
  bool knows_findable = true;  // another vendor's element may find anything
  for (const auto& stage : stages) {
    const bool is_sound = deployment.mistakes.attempt([&] {
      if (stage.kind == Kind::pyramid) const PyramidPlan checks_levels(stage.settings);
      if (stage.kind != Kind::infer) return;
      if (!deployment.models.contains(stage.name))
        throw ConfigError("a source from the API still uses the model '{}'", stage.name);
      if (!models.contains(stage.name)) return;
      const Settings settings = deployment.settings_of(stage);
      const Model& model = *models.at(stage.name);
      const Decoder checks_classes(model, settings);
      const ViewPlan plan(model, settings);
      if (knows_findable) check_objects(plan, settings, findable);
      add_findable(model, settings, stage.name, findable);
      check_placement(settings, *model.scheduler(), ledgers);
    });
    knows_findable = knows_findable && is_sound &&
                     (stage.kind == Kind::pyramid || (stage.kind == Kind::infer && models.contains(stage.name)));
  }
}

}  // namespace

void check_stages(Deployment& deployment, const Models& models) {
  Ledgers ledgers;
  const auto has_own = [](const Deployment::Source& source) { return source.stages.has_value(); };
  if (deployment.api || !std::ranges::all_of(deployment.sources, has_own))
    check_chain(deployment, deployment.stages, models, ledgers);
  for (const auto& source : deployment.sources) {
    if (const auto& own = source.stages) check_chain(deployment, *own, models, ledgers);
  }
}

}  // namespace fovea
