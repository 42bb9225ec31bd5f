#include "framework/tracking/tracker.hpp"

#include <numeric>

#include "framework/image/neighbours.hpp"

namespace fovea {
namespace {

using namespace tuning;

float seconds(Seconds span) {
  return static_cast<float>(span.count());
}

float cosine(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0F);
}

float median(std::vector<float>& values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

}  // namespace

void Tracker::predict(Seconds time) {
  const float step = seconds(time - std::exchange(time_, time));
  step_ += step;
  ended_.clear();
  for (Track& track : tracks_) {
    track.motion.predict(step);
    track.motion.shift(step * camera_speed_[0], step * camera_speed_[1]);
    track.box = track.motion.box();
    track.detection = unmatched;
  }
  for (float& speed : camera_speed_) speed *= std::exp(-step * camera_calming);
}

void Tracker::rescale(const Affine& map) {
  for (Track& track : tracks_) track.motion = Motion(map(track.motion.box()));
  camera_speed_ = {};
}

void Tracker::end_all() {
  ended_.clear();
  for (const Track& track : std::exchange(tracks_, {})) {
    if (track.id != 0) ended_.push_back(track.id);
  }
}

void Tracker::update(Seconds time, std::span<const Detection> detections, const Box& bounds,
                     const std::function<Sight(const Track&)>& sight) {
  const bool follows_outage = time - time_ > 5 * max_age_;
  predict(time);
  for (Track& track : tracks_) follow_sight(track, sight ? sight(track) : Sight());
  const auto end_tracks = [&](const auto& is_over) {
    std::erase_if(tracks_, [&](const Track& track) {
      if (track.detection != unmatched || (track.rests && track.misses == 0) || !is_over(track)) return false;
      if (track.id != 0) ended_.push_back(track.id);
      return true;
    });
  };
  // Frames may be further apart than `max_age`, but after a long outage nothing is the same object.
  end_tracks([&](const Track& track) { return follows_outage || (track.misses > 0 && time_ - track.seen > max_age_); });

  const Neighbours near(detections);
  match(detections, near, false);
  if (follow_camera(detections)) match(detections, near, false);
  match(detections, near, true);
  last_looks_.clear();
  for (Track& track : tracks_) {
    if (track.detection != unmatched) {
      absorb(track, detections[track.detection]);
      continue;
    }
    if (!track.rests) miss(track, detections, near);
    track.shown = track.shown && may_show(track, bounds);
  }
  end_tracks(
      [&](const Track& track) { return time_ - track.seen > (track.id != 0 ? max_age_ : Seconds(unconfirmed_age)); });
  start_tracks(detections, near);
  if (!detections.empty() || std::ranges::none_of(tracks_, &Track::rests)) step_ = 0;
}

void Tracker::follow_sight(Track& track, const Sight& sight) const {
  track.rests = !sight.is_looked_at;
  track.rested += track.rests ? 1 : 0;
  if (!sight.is_unchanged) track.changed = time_;
  track.stands = track.misses == 0 && seconds(time_ - track.changed) > standing_time;
  if (track.stands) {
    track.motion = Motion::standing(track.box = track.seen_box);
    track.seen = time_;
  } else if (sight.followed) {
    track.misfit = std::max(track.misfit, sight.misfit);
    if (sight.misfit > worst_misfit) return;
    track.motion.correct_centre(*sight.followed, patch_noise + (misfit_patch_noise * sight.misfit * sight.misfit));
    const Box filtered = track.motion.box();
    track.box = Box::centred(std::lerp(filtered.centre_x(), sight.followed->centre_x(), shown_patch),
                             std::lerp(filtered.centre_y(), sight.followed->centre_y(), shown_patch), filtered.width(),
                             filtered.height());
  }
}

Box Tracker::box_in_a_second(const Track& track) const {
  return Affine::shift(camera_speed_[0], camera_speed_[1])(track.motion.box_in(1));
}

Seconds Tracker::patience(const Track& track) const {
  if (track.stands || time_ < track.erratic_until) return Seconds(erratic_patience);
  if (track.id == 0) return Seconds(unconfirmed_patience);
  if (track.misfit > worst_misfit) return Seconds(least_patience);
  return Seconds(1 / std::clamp(track.motion.speed(), 1 / most_patience, 1 / least_patience));
}

float Tracker::gain(const Track& track, const Detection& found) const {
  const auto tempered = [](float squared) { return std::log(1 + (squared / tail)); };
  const auto [distance, misfit] = track.motion.error(found.box);
  const float shared = overlap(track.box, found.box);
  float sum = (found.weak ? weak_base : match_base) + (per_overlap * shared) + (per_score * found.score) -
              (per_distance * tempered(distance)) - (per_misfit * tempered(misfit)) -
              (per_score_change * std::abs(found.score - track.score));
  if (track.kind != found.kind) sum -= if_other_class * (1 - (0.8F * shared));  // a flicker stays in place
  if (!track.looks.empty() && track.looks.size() == found.looks.size()) {
    const float range = std::max(same_cosine_ - other_cosine_, 0.05F);
    sum += per_likeness * std::clamp((2 * (cosine(track.looks, found.looks) - other_cosine_) / range) - 1, -1.5F, 1.5F);
  }
  return sum;
}

// Strong boxes come first, and all tracks compete for them. Weak ones go to those that are left.
void Tracker::match(std::span<const Detection> detections, const Neighbours& near, bool weak) {
  if (!weak) taken_.assign(detections.size(), 0);
  candidates_.clear();
  for (int row = 0; row < std::ssize(tracks_); ++row) {
    const Track& track = tracks_[row];
    if (weak && track.detection != unmatched) continue;
    const float size = track.motion.size();
    const float deviation = std::sqrt(track.motion.spread());
    const float reach = 2 * ((reach_deviations * deviation) + (reach_sizes * size));
    float vagueness = std::log(deviation / (centre_noise * size));
    // What is vague only because frames are far apart is not the track's fault.
    if (track.misses == 0) vagueness -= excused_vagueness * std::max(0.0F, vagueness - usual_vagueness);
    const float handicap = (per_vagueness * vagueness) + (track.id == 0 ? if_unconfirmed : 0) +
                           (track.misses > 0 ? per_lost_second * seconds(time_ - track.seen) : 0);
    near.within(Box::centred(track.box.centre_x(), track.box.centre_y(), reach, reach), [&](int column) {
      if (detections[column].weak != weak || (weak && detections[column].score <= 0)) return;
      if (const float sum = gain(track, detections[column]) - handicap; sum > 0)
        candidates_.push_back({row, column, sum});
    });
  }
  const auto columns =
      best_matching(static_cast<int>(tracks_.size()), static_cast<int>(detections.size()), candidates_);
  for (size_t row = 0; row < tracks_.size(); ++row) {
    if (!weak || columns[row] != unmatched) tracks_[row].detection = columns[row];
    if (columns[row] != unmatched) taken_[columns[row]] = 1;
  }
}

// Returns whether the tracks moved so far that they should be matched again.
bool Tracker::follow_camera(std::span<const Detection> detections) {
  std::array<std::vector<float>, 2> offsets;
  float smallest = INFINITY;
  for (const Track& track : tracks_) {
    if (track.detection == unmatched || track.misses > 0 || seconds(time_ - track.born) < settled_age) continue;
    offsets[0].push_back(detections[track.detection].box.centre_x() - track.box.centre_x());
    offsets[1].push_back(detections[track.detection].box.centre_y() - track.box.centre_y());
    smallest = std::min(smallest, track.motion.size());
  }
  if (offsets[0].size() < 3 || step_ <= 0) return false;
  const float x = median(offsets[0]);
  const float y = median(offsets[1]);
  camera_speed_[0] += camera_swerve * x / step_;
  camera_speed_[1] += camera_swerve * y / step_;
  for (Track& track : tracks_) {
    track.motion.shift(camera_shift * x, camera_shift * y);
    track.box = track.motion.box();
  }
  return std::hypot(x, y) > centre_noise * smallest;
}

void Tracker::absorb(Track& track, const Detection& found) {
  if (track.born != time_) track.motion.correct(found.box, found.score);
  const Box filtered = track.motion.box();
  const auto mix = [&](float Box::* edge) { return std::lerp(filtered.*edge, found.box.*edge, shown_detection); };
  track.box = {mix(&Box::left), mix(&Box::top), mix(&Box::right), mix(&Box::bottom)};
  const bool hovers = track.id == 0 && (found.weak || track.was_weak);  // about the threshold
  if (found.kind != track.kind || hovers ||
      (track.born != time_ && std::abs(found.score - track.score) > erratic_swing))
    track.erratic_until = time_ + Seconds(erratic_time);
  if (found.kind != track.kind) track.ambiguous_until = time_ + Seconds(ambiguous_time);
  track.seen_box = track.box;
  track.overlooked = 0;
  track.was_weak = found.weak;
  track.misfit = 0;
  track.shown = true;
  track.score = found.score;
  track.seen = time_;
  track.misses = 0;
  // A look speaks for the frames that were left out before it too.
  const auto frames = static_cast<float>(std::min(1 + std::exchange(track.rested, 0), frames_of_proof));
  // A majority vote that needs no tally: other classes wear the lead down.
  track.kind_lead += frames * (found.kind == track.kind ? found.score : -found.score);
  track.last_kind = found.kind;
  if (track.kind_lead < 0) {
    track.kind = found.kind;
    track.kind_lead = -track.kind_lead;
  }
  // However low the user's threshold is, boxes that pass it confirm a track in the end.
  track.proof += frames * std::max(found.score - idle_score, found.weak ? 0 : proof / 8);
  if (track.id == 0 && track.proof >= proof) track.id = ++last_id_;
  if (!found.looks.empty()) learn_looks(track, found.looks);
}

void Tracker::learn_looks(Track& track, std::span<const float> looks) {
  constexpr float pace = 0.02F;
  constexpr float newest_share = 0.1F;
  if (last_looks_.size() == looks.size()) other_cosine_ = std::lerp(other_cosine_, cosine(last_looks_, looks), pace);
  if (track.looks.size() == looks.size()) {
    same_cosine_ = std::lerp(same_cosine_, cosine(track.looks, looks), pace);
    for (size_t i = 0; i < looks.size(); ++i) track.looks[i] += newest_share * (looks[i] - track.looks[i]);
    const float length = std::sqrt(cosine(track.looks, track.looks));
    for (float& value : track.looks) value /= length;
  } else {
    track.looks.assign(looks.begin(), looks.end());
  }
  last_looks_ = track.looks;
}

void Tracker::miss(Track& track, std::span<const Detection> detections, const Neighbours& near) const {
  track.rested = 0;
  track.rests = track.stands && track.id != 0 && ++track.overlooked <= standing_misses;
  if (track.rests) return;
  ++track.misses;
  track.is_behind = false;
  if (!track.shown) return;
  near.within(track.box.grown(track.motion.size()), [&](int index) {
    const Box covered = detections[index].box.intersection(track.box);
    track.is_behind = track.is_behind ||
                      (taken_[index] != 0 && covered.has_area() && covered.area() > behind_share * track.box.area());
  });
}

// For a track that was not detected on this frame.
bool Tracker::may_show(const Track& track, const Box& bounds) const {
  if (track.misses == 0) return true;
  const float lost = seconds(time_ - track.seen);
  const Box inside = track.box.intersection(bounds);
  return inside.has_area() && inside.area() > 0.7F * track.box.area() &&
         lost <=
             std::min(track.is_behind ? shown_behind : shown_in_open, shown_of_life * seconds(track.seen - track.born));
}

void Tracker::start_tracks(std::span<const Detection> detections, const Neighbours& near) {
  for (int index = 0; index < std::ssize(detections); ++index) {
    const Detection& found = detections[index];
    if (found.weak || taken_[index] != 0) continue;
    bool is_double = false;
    near.within(found.box, [&](int other) {
      is_double = is_double || (taken_[other] != 0 && overlap(found.box, detections[other].box) > double_overlap);
    });
    if (is_double) continue;
    taken_[index] = 1;
    tracks_.push_back({.motion = Motion(found.box),
                       .detection = index,
                       .kind = found.kind,
                       .born = time_,
                       .serial = ++last_serial_,
                       .changed = time_});
    absorb(tracks_.back(), found);
  }
}

}  // namespace fovea
