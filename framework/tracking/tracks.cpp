#include "framework/tracking/tracks.hpp"

#include <algorithm>
#include <cmath>

#include "framework/image/still.hpp"
#include "framework/result/best_view.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr size_t longest_path = 64;
constexpr float better_view = 1.1F;
constexpr Size largest_picture{320, 320};

std::string heading(const Box& first, const Box& last) {
  const float x = last.centre_x() - first.centre_x();
  const float y = last.centre_y() - first.centre_y();
  if (std::hypot(x, y) < std::sqrt(last.area()) / 2) return "still";
  if (std::abs(x) > std::abs(y)) return x > 0 ? "right" : "left";
  return y > 0 ? "down" : "up";
}

}  // namespace

const Keys& track_keys() {
  static const Keys keys{
      {"max_age", Kind::duration, "2s", "How long an object may go unseen and keep its id", 0.01, 3600},
      {"pictures", Kind::flag, "true", "Put a JPEG of each track's best view in its end event"},
      {"colours", Kind::flag, "false", "Name the main colour of that view, as a class of the model `colour`"},
  };
  return keys;
}

Tracks::Tracks(const Settings& settings)
    : tracker_(Seconds(settings.number("max_age"))),
      pictures_(settings.flag("pictures")),
      names_colours_(settings.flag("colours")),
      run_(random_id()) {}

int Tracks::kind_of(const Object& object) {
  auto found = std::ranges::find_if(kinds_, [&](const ObjectKind& kind) {
    return kind.class_id == object.class_id && kind.label == object.label && kind.model == object.model;
  });
  if (found == kinds_.end()) found = kinds_.insert(found, {object.label, object.model, object.class_id});
  return static_cast<int>(found - kinds_.begin());
}

// One detection for each object, and then for each weak one.
void Tracks::detect(const FrameResult& result, const Image* picture) {
  const Affine to_upright = geometry_.stored_to_upright();
  const Affine to_stored = to_upright.inverse();
  const auto has_embedding = [](const Object& object) { return !object.attached.embeddings.empty(); };
  has_embeddings_ = has_embeddings_ || std::ranges::any_of(result.objects, has_embedding);
  detections_.clear();
  colours_.resize(result.objects.size() + result.weak.size());
  for (const auto* list : {&result.objects, &result.weak}) {
    for (const Object& object : *list) {
      Detection found{to_upright(object.box), object.score, kind_of(object), list == &result.weak};
      // What holds a classifier's answer for a part of the frame is no thing.
      if (object.score == 1 && (object.label == "region" || object.label == "tile"))
        found = {found.box, 0, found.kind, true};
      if (has_embedding(object)) found.looks = object.attached.embeddings[0].values;
      if (!has_embeddings_ && picture != nullptr)
        found.looks = colours_[detections_.size()] = colours_of(*picture, to_stored, found.box);
      detections_.push_back(found);
    }
  }
}

void Tracks::follow(FrameResult& result, const FrameGeometry& geometry, const Image* picture,
                    std::span<const ModelGlance> glances) {
  const Size old_size = std::exchange(geometry_, geometry).upright();
  const Size size = geometry.upright();
  if (std::exchange(time_, result.time) > result.time) end_all(result);  // after a seek
  if (size != old_size && old_size.width > 0)
    tracker_.rescale(Affine::scale(1.0 * size.width / old_size.width, 1.0 * size.height / old_size.height));
  result.run = run_;
  std::erase_if(result.objects, [](const Object& object) { return !object.box.has_area(); });
  detect(result, picture);
  tracker_.update(result.time, detections_, Box::of(size),
                  [&](const Tracker::Track& track) { return sight(track, result, glances, picture); });
  if (picture != nullptr && !glances.empty() && result.look != Look::undecoded) keep_patches(*picture);
  for (const ModelGlance& glance : glances) answer(glance);
  report_ends(result);

  const Affine to_stored = geometry.stored_to_upright().inverse();
  const int strong = static_cast<int>(result.objects.size());
  for (const Tracker::Track& track : tracker_.tracks()) {
    // Detections show before their tracks are confirmed, so what stands in for them does too.
    const bool stands_in =
        track.rests && !track.was_weak && track.misses == 0 && track.detection == unmatched && !glances.empty();
    if (!track.shown || (track.id == 0 && !stands_in)) continue;
    const Box box = to_stored(track.box).intersection(Box::of(geometry.stored));
    const bool predicted = track.detection == unmatched;
    if (predicted && !box.has_area()) continue;
    const bool is_listed = !predicted && track.detection < strong;
    if (!is_listed)
      result.objects.push_back(predicted ? prediction(track, box) : result.weak[track.detection - strong]);
    Object& object = is_listed ? result.objects[track.detection] : result.objects.back();
    if (!is_listed) object.id = result.next_id++;
    if (const ObjectKind& kind = kinds_[track.id != 0 ? track.kind : track.last_kind];
        predicted || detections_[track.detection].kind != track.kind) {
      std::tie(object.label, object.model, object.class_id) = std::tie(kind.label, kind.model, kind.class_id);
    }
    if (box.has_area()) object.box = box;
    object.track = track.id;
    object.predicted = predicted;
    if (predicted) continue;
    remember(track, object, result, picture);
    if (!glances.empty()) lives_[track.id].shape = object;
  }
}

Tracker::Sight Tracks::sight(const Tracker::Track& track, const FrameResult& result,
                             std::span<const ModelGlance> glances, const Image* picture) const {
  const std::string& model = kinds_[track.kind].model;
  const auto found = std::ranges::find(glances, model, &ModelGlance::model);
  if (found == glances.end()) {
    return {std::ranges::none_of(
        result.skipped, [&](const Skipped& skipped) { return skipped.reason == not_due && skipped.model == model; })};
  }
  const Affine to_glance = found->to_frame.then(geometry_.stored_to_upright()).inverse();
  Tracker::Sight sight{.is_unchanged = !found->glance->changes.any(to_glance(track.seen_box))};
  const auto patch = patches_.find(track.serial);
  if (patch != patches_.end() && picture != nullptr && result.look != Look::undecoded &&
      !(track.stands && sight.is_unchanged)) {
    const Affine to_upright = geometry_.stored_to_upright();
    const auto [box, misfit] = patch->second.find(*picture, to_upright.inverse()(track.box));
    sight.followed = to_upright(box);
    sight.misfit = misfit;
  }
  sight.is_looked_at = found->glance->shows(to_glance(sight.followed.value_or(track.box)));
  return sight;
}

void Tracks::keep_patches(const Image& picture) {
  const Affine to_stored = geometry_.stored_to_upright().inverse();
  auto old = std::exchange(patches_, {});
  for (const Tracker::Track& track : tracker_.tracks()) {
    if (track.detection != unmatched) {
      patches_.try_emplace(track.serial, picture, to_stored(track.box));
    } else if (track.misses == 0) {
      patches_.insert(old.extract(track.serial));
    }
  }
}

// Points, masks and what earlier models found in the object move with its box.
Object Tracks::prediction(const Tracker::Track& track, const Box& box) const {
  const auto life = lives_.find(track.id);
  if (track.misses > 0 || life == lives_.end()) return {.score = track.score};
  const auto& shape = life->second.shape;
  if (!shape) return {.score = track.score};
  Findings carried{.objects = {*shape}};
  const Box from = carried.objects[0].box;
  carried.move(Affine::shift(-from.left, -from.top)
                   .then(Affine::scale(box.width() / from.width(), box.height() / from.height()))
                   .then(Affine::shift(box.left, box.top)),
               Box::of(geometry_.stored).pixels());
  if (carried.objects.empty()) return {.score = track.score};
  carried.objects[0].attached.embeddings.clear();
  for_each_object(carried, [](Object& object) {
    object.predicted = true;
    object.id = no_object;
  });
  return std::move(carried.objects[0]);
}

void Tracks::answer(const ModelGlance& glance) const {
  if (glance.glance->look == Look::undecoded) return;
  const Affine to_glance = glance.to_frame.then(geometry_.stored_to_upright()).inverse();
  std::vector<Prospect> prospects;
  for (const Tracker::Track& track : tracker_.tracks()) {
    if (kinds_[track.kind].model != glance.model) continue;
    using State = Prospect::State;
    const State state =
        track.misses > 0 ? State::lost : (track.id == 0 && !track.stands ? State::unconfirmed : State::followed);
    prospects.push_back({state, to_glance(track.box), to_glance(tracker_.box_in_a_second(track)),
                         to_glance(track.seen_box), track.seen, tracker_.patience(track),
                         time_ < track.ambiguous_until});
  }
  glance.glance->answer(std::move(prospects));
}

void Tracks::remember(const Tracker::Track& track, Object& object, FrameResult& result, const Image* picture) {
  Life& life = lives_[track.id];
  TrackRecord& record = life.record;
  if (record.frames++ == 0) {
    result.events.push_back({.kind = "track_start", .track = track.id, .label = object.label});
    record.first_utc = result.utc;
    life.first_box = track.box;
  }
  life.kind = track.kind;
  life.last_box = track.box;
  life.last_time = result.time;
  record.last_utc = result.utc;
  record.score = std::max(record.score, object.score);
  if (record.path.empty() || result.time - record.path.back().time >= life.step_interval) {
    record.path.push_back({track.box.centre_x(), track.box.bottom, result.time});
  }
  if (record.path.size() == longest_path) {
    for (size_t i = 0; i < longest_path / 2; ++i) record.path[i] = record.path[2 * i];
    record.path.resize(longest_path / 2);
    life.step_interval *= 2;
  }
  keep_answers(object, life);
  if (picture == nullptr) return;
  if (!record.best_view || view_quality(object, geometry_.stored) > better_view * record.best_view->quality) {
    record.best_view = std::make_shared<const BestView>(*picture, object, result);
  }
  object.best_view = record.best_view;
}

// Those of models before the tracker, for the record.
void Tracks::keep_answers(const Object& object, Life& life) const {
  const Findings& found = object.attached;
  std::map<std::string, Findings> by_model;
  for (const auto& each : found.classes) by_model[each.model].classes.push_back(each);
  for (const auto& each : found.texts) by_model[each.model].texts.push_back(each);
  for (const auto& each : found.embeddings) by_model[each.model].embeddings.push_back(each);
  for (const auto& [model, answer] : by_model) life.answers[model].add(answer, view_quality(object, geometry_.stored));
  if (!found.name.empty()) life.names.add({.texts = {{found.name, found.likeness}}}, 1);
}

void Tracks::end_all(FrameResult& result) {
  result.run = run_;
  tracker_.end_all();
  report_ends(result);
}

void Tracks::report_ends(FrameResult& result) {
  for (const std::int64_t id : tracker_.ended()) {
    auto ended = lives_.extract(id);
    Life& life = ended.mapped();
    TrackRecord& record = life.record;
    if (record.path.back().time != life.last_time)
      record.path.push_back({life.last_box.centre_x(), life.last_box.bottom, life.last_time});
    for (const auto& [model, answers] : life.answers) record.add(answers.combined());
    for (const Findings names = life.names.combined(); const Text& most_given : names.texts)
      std::tie(record.name, record.likeness) = std::tie(most_given.text, most_given.score);
    record.class_id = kinds_[life.kind].class_id;
    record.heading = heading(life.first_box, life.last_box);
    if (const auto& view = record.best_view; view && pictures_) {
      record.picture = encode_jpeg(view->crop->level(0), largest_picture);
      record.picture_frame = view->frame;
      record.picture_box = view->box;
    }
    if (const auto& view = record.best_view; view && names_colours_)
      record.classes.push_back(name_colour(view->crop->level(0), view->object.box));
    const Seconds duration = life.last_time - record.path.front().time;
    result.events.push_back({.kind = "track_end",
                             .track = id,
                             .label = kinds_[life.kind].label,
                             .duration = duration,
                             .record = std::move(record)});
  }
}

}  // namespace fovea
