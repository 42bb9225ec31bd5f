#include "framework/zones/zones.hpp"

#include <algorithm>
#include <cmath>

#include "framework/support/error.hpp"

namespace fovea {
namespace {

// An object is on the other side once it is this far beyond, on two frames in a row that span this long.
constexpr double least_margin = 3;
constexpr double margin_in_sizes = 0.05;
constexpr Seconds steady_time{0.075};
constexpr Seconds rare_time{0.15};

}  // namespace

const Keys& zone_keys() {
  static const Keys keys{
      {"lines", Kind::pairs, "", "By name, two points in fractions of the frame, and perhaps classes"},
      {"zones", Kind::pairs, "", "By name, the corners of an area in the same way"},
      {"ignore", Kind::pairs, "", "By name, areas in which objects are dropped"},
      {"anchor", Kind::choice, "foot", "The point of a box that is judged", 0, 0, {"foot", "center"}},
      {"dwell", Kind::duration, "10s", "How long a stay in a zone gives a `dwell` event", 0, 1e6},
  };
  return keys;
}

Zones::Zones(const Settings& settings)
    : outlines_(read_outlines(settings, "lines")),
      ignored_(read_outlines(settings, "ignore")),
      dwell_(settings.number("dwell")),
      at_foot_(settings.text("anchor") == "foot") {
  std::ranges::move(read_outlines(settings, "zones"), std::back_inserter(outlines_));
  for (const Outline& outline : outlines_) counters_.push_back({outline.name, outline.points});
}

std::vector<std::string> Zones::classes() const {
  std::vector<std::string> all;
  for (const auto* list : {&outlines_, &ignored_}) {
    for (const Outline& outline : *list) all.insert(all.end(), outline.classes.begin(), outline.classes.end());
  }
  return all;
}

Point Zones::anchor(const Box& upright) const {
  return {upright.centre_x(), at_foot_ ? upright.bottom : upright.centre_y()};
}

bool Zones::drop_ignored(FrameResult& result, const FrameGeometry& geometry) const {
  if (ignored_.empty()) return false;
  const Affine to_upright = geometry.stored_to_upright();
  const auto is_ignored = [&](const Object& object) {
    return std::ranges::any_of(ignored_, [&](const Outline& area) {
      return area.counts(object) && area.distance(anchor(to_upright(object.box)), geometry.upright()) > 0;
    });
  };
  // They stay as weak boxes of no score, which a tracker passes over and blurring does not.
  const auto dropped = std::ranges::stable_partition(result.objects, std::not_fn(is_ignored));
  const bool had_any = !dropped.empty();
  std::ranges::move(dropped, std::back_inserter(result.weak));
  result.objects.erase(dropped.begin(), dropped.end());
  for (Object& object : result.weak) {
    if (is_ignored(object)) object.score = 0;
  }
  return had_any;
}

void Zones::judge(FrameResult& result, const FrameGeometry& geometry) {
  if (outlines_.empty()) return;
  if (result.frame != no_frame && result.run.empty())
    throw ConfigError("lines and zones need tracks; put foveatrack before foveazones");
  close_tracks(result);
  const Affine to_upright = geometry.stored_to_upright();
  for (const Object& object : result.objects) {
    if (object.track == 0 || (object.predicted && result.look == Look::whole)) continue;
    auto& standings = standings_.try_emplace(object.track, outlines_.size()).first->second;
    for (size_t i = 0; i < outlines_.size(); ++i) {
      const bool is_counted_inside = standings[i].side > 0 && !counters_[i].is_line();
      if (!object.predicted && (is_counted_inside || outlines_[i].counts(object)))
        observe(i, standings[i], object, to_upright(object.box), geometry.upright(), result);
      check_dwell(i, standings[i], object.track, result);
    }
  }
  result.counters.insert(result.counters.end(), counters_.begin(), counters_.end());
}

void Zones::observe(size_t index, Standing& standing, const Object& object, const Box& box, Size frame,
                    FrameResult& result) {
  const bool is_line = counters_[index].is_line();
  const Point point = anchor(box);
  const double distance = outlines_[index].distance(point, frame);
  const double before = std::exchange(standing.last_distance, distance);
  const Point from = std::exchange(standing.last_point, point);
  double margin = std::max(least_margin, margin_in_sizes * std::sqrt(box.area()));
  if (is_line && std::abs(distance) < margin) margin = std::min(margin, outlines_[index].room(distance, frame) / 2);
  const double last_stride = std::exchange(standing.last_stride, standing.side != 0 ? distance - before : 0);
  // Where frames are left out, there may be no second sighting.
  const bool is_rare = result.frame - std::exchange(standing.last_frame, result.frame) > 1 &&
                       result.time - standing.last_time > rare_time && standing.side != 0;
  standing.last_time = result.time;
  const int side = std::abs(distance) < margin ? 0 : (distance > 0 ? 1 : -1);
  if (standing.side == 0) {
    standing.side = is_line ? side : -1;
  } else if (is_line && (before > 0) != (distance > 0)) {
    standing.passed_between_ends =
        outlines_[index].spans(from + ((point - from) * before / (before - distance)), frame);
  }
  if (is_line || standing.side < 0) standing.label = object.label;

  if (side == 0 || side == standing.side) {
    standing.sightings_beyond = 0;
  } else if (standing.sightings_beyond++ == 0) {
    standing.beyond_since = result.time;
    standing.was_on_its_way = last_stride * standing.last_stride > standing.last_stride * standing.last_stride / 4;
    if (is_rare) change_side(index, standing, object.track, result.time, result.events);
  } else if (result.time - standing.beyond_since >= steady_time) {
    change_side(index, standing, object.track, standing.beyond_since, result.events);
  }
}

void Zones::check_dwell(size_t index, Standing& standing, std::int64_t track, FrameResult& result) const {
  if (const Seconds stay = result.time - standing.entered;
      !counters_[index].is_line() && standing.side > 0 && stay >= dwell_ && !std::exchange(standing.has_dwelt, true)) {
    result.events.push_back(
        {.kind = "dwell", .name = outlines_[index].name, .track = track, .label = standing.label, .duration = stay});
  }
}

void Zones::change_side(size_t index, Standing& standing, std::int64_t track, Seconds time,
                        std::vector<Event>& events) {
  Counter& counter = counters_[index];
  standing.side = -standing.side;
  standing.sightings_beyond = 0;
  const bool in = standing.side > 0;
  Event event{.kind = in ? "enter" : "leave", .name = counter.name, .track = track, .label = standing.label};
  if (counter.is_line()) {
    if (!standing.passed_between_ends) return;
    event.kind = "cross";
    event.direction = in ? "in" : "out";
  } else if (in) {
    standing.entered = time;
    standing.has_dwelt = false;
  } else {
    event.duration = time - standing.entered;
  }
  auto& count = counter.by_label[standing.label];
  ++(in ? count.in : count.out);
  events.push_back(std::move(event));
}

// A track that ends leaves its zones first. If it was last seen going over a line, it has crossed that.
void Zones::close_tracks(FrameResult& result) {
  for (Event& event : std::exchange(result.events, {})) {
    const auto& record = event.record;
    if (record && standings_.contains(event.track)) {
      const Seconds last_seen = record->path.back().time;
      auto ended = standings_.extract(event.track);
      for (size_t i = 0; Standing& standing : ended.mapped()) {
        const bool has_gone_over =
            standing.sightings_beyond > 1 || (standing.sightings_beyond == 1 && standing.was_on_its_way);
        if (has_gone_over) change_side(i, standing, event.track, standing.beyond_since, result.events);
        if (!counters_[i].is_line() && standing.side > 0)
          change_side(i, standing, event.track, last_seen, result.events);
        ++i;
      }
    }
    result.events.push_back(std::move(event));
  }
}

}  // namespace fovea
