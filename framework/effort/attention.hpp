#pragma once

#include <deque>
#include <optional>

#include "framework/effort/glance.hpp"
#include "framework/effort/watch.hpp"
#include "framework/model/view_plan.hpp"

namespace fovea {

// `effort`.
const Keys& effort_keys();

// Decides for each frame of one stream whether a model looks at it, and where: at what has changed and no track
// explains, at tracks whose predictions are growing stale, and at everything every so often.
class Attention {
 public:
  struct Choice {
    std::vector<Target> targets;
    std::shared_ptr<const Glance> glance;
    bool is_busy = false;  // something that the model knows is on the move
  };

  // Null for `effort: full`. The model and the plan must outlive it. Throws ConfigError for keys that do not go
  // together.
  static std::unique_ptr<Attention> open(Model& model, const ViewPlan& plan, const Settings& settings);

  Attention(Model& model, const ViewPlan& plan);

  // For a file it waits until the tracker has had the frames up to a fixed number before this one, so that every run
  // gives the same results. A live stream never waits.
  Choice choose(const Pyramid& frame, Seconds time, Pixels pixels, bool is_live);

 private:
  // A frame that the tracker has not answered yet.
  struct Pending {
    std::int64_t frame;
    Seconds time;
    Box inside;  // as in its glance
    std::future<std::vector<Prospect>> answer;
  };

  // What is worth a look. At an urgency of 1 it is due.
  struct Need {
    Box box;
    double urgency = 0;

    void add(const Box& other, double its_urgency);
  };

  void hear_tracker(bool is_live);
  bool add_tracks(Seconds time, std::vector<std::uint8_t>& explained, Need& need);
  void add_changes(Seconds time, const std::vector<std::uint8_t>& explained, Need& need);
  [[nodiscard]] std::optional<View> part_of(const View& whole, const Box& needed, bool is_live) const;
  void note_look(Glance& glance, Seconds time);

  Model& model_;
  const ViewPlan& plan_;
  bool is_tracked_;
  bool waits_ = true;
  std::int64_t frame_ = 0;
  FrameGeometry geometry_;
  std::vector<Target> targets_;  // for all of such a frame
  float grain_ = 0;
  Changes changes_;
  std::vector<Seconds> looked_;   // by cell: when it was last looked at
  std::vector<Seconds> in_vain_;  // by cell: for how long it has kept changing, with no track there
  std::optional<Seconds> whole_;  // when all was last looked at
  std::deque<Pending> pending_;
  std::vector<Prospect> prospects_;
  Seconds prospects_time_{};
};

}  // namespace fovea
