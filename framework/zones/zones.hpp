#pragma once

#include <unordered_map>

#include "framework/result/result.hpp"
#include "framework/zones/outline.hpp"

namespace fovea {

const Keys& zone_keys();

// Judges the tracks of one stream against its lines and zones. Results are in pixels of the stored frame.
class Zones {
 public:
  // Throws ConfigError.
  explicit Zones(const Settings& settings);

  // Removes the objects that stand in an area to ignore, and says whether there were any.
  bool drop_ignored(FrameResult& result, const FrameGeometry& geometry) const;
  // Adds events and counts. The result need not have a frame. Throws ConfigError if it was not tracked.
  void judge(FrameResult& result, const FrameGeometry& geometry);

  // The classes that the outlines name.
  [[nodiscard]] std::vector<std::string> classes() const;

 private:
  // Of one track to one outline. A side is 1 for in, -1 for out and 0 for unknown.
  struct Standing {
    int side = 0;
    int sightings_beyond = 0;  // in a row, clearly on the other side
    Seconds beyond_since{};
    Point last_point;
    double last_distance = 0;
    double last_stride = 0;  // the change of that
    std::int64_t last_frame = 0;
    Seconds last_time{};
    bool was_on_its_way = false;  // before it was first seen beyond
    bool passed_between_ends = false;
    Seconds entered{};
    bool has_dwelt = false;
    std::string label;  // that it is counted under
  };

  [[nodiscard]] Point anchor(const Box& upright) const;
  void observe(size_t index, Standing& standing, const Object& object, const Box& box, Size frame, FrameResult& result);
  void check_dwell(size_t index, Standing& standing, std::int64_t track, FrameResult& result) const;
  void change_side(size_t index, Standing& standing, std::int64_t track, Seconds time, std::vector<Event>& events);
  void close_tracks(FrameResult& result);

  std::vector<Outline> outlines_;
  std::vector<Counter> counters_;  // one for each of those
  std::vector<Outline> ignored_;
  Seconds dwell_;
  bool at_foot_;
  std::unordered_map<std::int64_t, std::vector<Standing>> standings_;
};

}  // namespace fovea
