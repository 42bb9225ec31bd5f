#include "pipelines/stage_check.hpp"

#include <algorithm>
#include <list>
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

}  // namespace

void check_stages(const Deployment& deployment, const std::map<std::string, std::shared_ptr<Model>>& models) {
  std::set<const Deployment::Stages*> checked;
  std::list<Scheduler::Lane> lanes;  // all at once, so that the shares are added up
  for (const auto& source : deployment.sources) {
    const auto& stages = deployment.stages_of(source);
    if (!checked.insert(&stages).second) continue;
    std::set<std::string> findable;
    for (const auto& stage : stages) {
      if (stage.model.empty()) {
        const PyramidPlan checks_levels(stage.settings);
        continue;
      }
      const Settings settings = deployment.settings_of(stage);
      const Model& model = *models.at(stage.model);
      const Decoder checks_classes(model, settings);
      check_objects(ViewPlan(model, settings), settings, findable);
      add_findable(model, settings, stage.model, findable);
      const Placement placement = read_placement(settings);
      const auto join = [&](const char* key, const Placement& part) {
        try {
          lanes.emplace_back(model.scheduler(), part);
        } catch (const ConfigError& error) {
          throw ConfigError("{}: {}", settings.origin(key), error.what());
        }
      };
      join("cores", {.cores = placement.cores});
      join("share", {.group = placement.group});
    }
  }
}

}  // namespace fovea
