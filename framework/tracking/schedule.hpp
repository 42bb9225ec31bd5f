#pragma once

#include <optional>
#include <unordered_map>

#include "framework/model/view_plan.hpp"

namespace fovea {

// `every` and `once`.
const Keys& schedule_keys();

// Chooses, frame by frame, which of a plan's targets a model looks at. It belongs to one stream.
class Schedule {
 public:
  // The model and the plan must outlive it. Throws ConfigError for keys that do not go together.
  Schedule(const Model& model, const ViewPlan& plan, const Settings& settings);

  // Without a pyramid, the result has only events.
  std::vector<Target> targets(const Pyramid* pyramid, const FrameResult& result, Subject subject);

 private:
  struct Visit {
    std::optional<Seconds> time;   // of the last run
    std::int64_t view = no_frame;  // the best one that was tried
  };

  [[nodiscard]] bool is_due(const std::optional<Seconds>& last, Seconds now) const;
  void add_track(const Pyramid& pyramid, const Object& object, Seconds now, std::vector<Target>& targets);
  [[nodiscard]] Target best_target(const BestView& view, std::int64_t track) const;

  const ViewPlan& plan_;
  Seconds every_;
  bool once_;
  bool needs_frame_;  // its findings have places, which an older view would get wrong
  std::optional<Seconds> last_frame_;
  std::unordered_map<std::int64_t, Visit> visits_;
};

}  // namespace fovea
