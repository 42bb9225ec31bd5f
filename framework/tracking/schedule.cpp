#include "framework/tracking/schedule.hpp"

#include "framework/result/best_view.hpp"
#include "framework/support/error.hpp"

namespace fovea {
namespace {

// A view that has not been bettered for this long is taken as the best that will come.
constexpr Seconds settling{1};

}  // namespace

const Keys& schedule_keys() {
  static const Keys keys{
      {"every", Kind::duration, "0s", "The least time between two looks at the frame, or with `objects` at one track",
       0, 86'400},
      {"once", Kind::flag, "false", "With `objects`: look at each track once, when its view stops getting better"},
  };
  return keys;
}

Schedule::Schedule(const Model& model, const ViewPlan& plan, const Settings& settings)
    : plan_(plan),
      every_(settings.number("every")),
      once_(settings.flag("once")),
      needs_frame_(model.family().finds() == FindingKind::objects || model.family().finds() == FindingKind::map) {
  if (once_ && plan.objects().empty()) throw ConfigError("{}: `once` needs `objects`", settings.origin("once"));
  if (once_ && settings.has("every")) throw ConfigError("{}: `once` does not go with `every`", settings.origin("once"));
}

bool Schedule::is_due(const std::optional<Seconds>& last, Seconds now) const {
  constexpr Seconds rounding{2e-3};
  return !last || (!once_ && (now - *last >= every_ - rounding || now < *last));
}

std::vector<Target> Schedule::targets(const Pyramid* pyramid, const FrameResult& result, Subject subject) {
  std::vector<Target> targets;
  for (const Event& event : result.events) {
    if (!event.record) continue;
    const auto visit = visits_.extract(event.track);
    const auto& view = event.record->best_view;
    const bool is_owed =
        visit && view && !needs_frame_ && plan_.wants(view->object) && visit.mapped().view != view->frame;
    if (is_owed && !(once_ && visit.mapped().time)) targets.push_back(best_target(*view, event.track));
  }
  if (pyramid == nullptr) return targets;

  const bool is_tracked = !plan_.objects().empty() && !result.run.empty();
  if (once_ && !is_tracked) throw ConfigError("`once` needs tracks; put foveatrack before the model");
  if (is_tracked && (once_ || every_ > Seconds())) {
    for (const Object& object : result.objects) {
      if (object.track != 0 && !object.predicted) add_track(*pyramid, object, result.time, targets);
    }
    return targets;
  }
  if (!is_due(last_frame_, result.time)) {
    if (plan_.objects().empty()) return {Target{.skipped = not_due}};
    return targets;
  }
  last_frame_ = result.time;
  return plan_.targets(*pyramid, result, subject);
}

void Schedule::add_track(const Pyramid& pyramid, const Object& object, Seconds now, std::vector<Target>& targets) {
  Visit& visit = visits_[object.track];
  const BestView* view = object.best_view.get();
  if (!is_due(visit.time, now) || (once_ && view != nullptr && now - view->time < settling)) return;
  const size_t before = targets.size();
  if (view != nullptr && view->frame != visit.view && !needs_frame_ && plan_.wants(object)) {
    visit.view = view->frame;
    targets.push_back(best_target(*view, object.track));
    targets.back().parent = object.id;
  } else {
    plan_.add_objects(pyramid, object, targets);
  }
  if (std::ranges::count(std::span(targets).subspan(before), "", &Target::skipped) > 0) visit.time = now;
}

Target Schedule::best_target(const BestView& view, std::int64_t track) const {
  Target target = plan_.object_target(*view.crop, view.object, 0, view.box);
  target.source = view.crop;
  target.track = track;
  target.weight = view.quality;
  return target;
}

}  // namespace fovea
