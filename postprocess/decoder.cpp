#include "postprocess/decoder.hpp"

#include <algorithm>

#include <cmath>

#include <utility>
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "framework/tracking/tracker.hpp"
#include "postprocess/parts/seams.hpp"

namespace fovea {
namespace {

constexpr float highest_score = 1.05F;  // a quantised 1 may be a step above it

// By label, which several classes may share, or else by number.
std::vector<int> find_classes(const Settings& settings, const Model& model) {
  const auto& labels = model.recipe().labels;
  const int first = model.recipe().first_class;
  std::vector<int> classes;
  for (const auto& name : settings.list("classes")) {
    const size_t before = classes.size();
    for (int index = 0; index < std::ssize(labels); ++index) {
      if (lower_case(labels[index]) == lower_case(name)) classes.push_back(first + index);
    }
    if (classes.size() > before) continue;
    const int id = to_integer(name).value_or(-1);
    if (id < 0 || (model.class_count() && id - first >= *model.class_count())) {
      throw ConfigError("{}: classes: the model has no class '{}'; {}", settings.origin("classes"), name,
                        suggest(name, labels));
    }
    classes.push_back(id);
  }
  return classes;
}

Recipe changed_recipe(const Model& model, const Settings* changes) {
  Settings entries = model.run_entries();
  if (changes != nullptr) entries.overlay(*changes);
  return Recipe(entries);
}

template <typename T>
void check_cells(const Overlay<T>& overlay) {
  const auto [width, height] = overlay.size;
  if (width < 1 || height < 1 || !overlay.cells || std::ssize(*overlay.cells) != std::int64_t{width} * height) {
    throw Error("the decoder gave a mask or map whose cells are not {}x{}", width, height);
  }
}

// Decoders may be the user's own, so nothing is taken on trust.
void keep_sound(Findings& found, const Family& family) {
  const auto is_unsound = [&](const auto& finding) {
    if (!std::isfinite(finding.score)) return true;
    if (finding.score <= highest_score) return false;
    throw ConfigError(
        "the model gives a score of {:g}, so it is not read rightly as {}; check `family`, `activation` and "
        "`keypoint_shape`",
        finding.score, family.name());
  };
  std::erase_if(found.objects, [&](const Object& object) { return !object.box.has_area() || is_unsound(object); });
  std::erase_if(found.classes, is_unsound);
  std::erase_if(found.texts, is_unsound);
  std::erase_if(found.embeddings, [](const Embedding& embedding) {
    return !std::ranges::all_of(embedding.values, [](float value) { return std::isfinite(value); });
  });
  for (auto& object : found.objects) {
    if (object.mask) check_cells(*object.mask);
    for (auto& point : object.points) {
      constexpr float farthest = 1e6F;
      const bool sound = std::abs(point.x) < farthest && std::abs(point.y) < farthest && std::isfinite(point.score);
      if (!sound) point = {object.box.left, object.box.top, 0};
    }
  }
  std::ranges::for_each(found.maps, check_cells<std::uint8_t>);
}

Skipped why_skipped(const Target& target, const std::string& model) {
  if (target.kind != Target::Kind::region) return {target.skipped, model};
  return {fmt::format("region {}: {}", target.index, target.skipped), model};
}

}  // namespace

const Keys& filter_keys() {
  static const Keys keys{
      {"threshold", Kind::number, "0.4", "The lowest score to keep; some families have a default of their own", 0, 1},
      {"iou", Kind::number, "0.45", "Of two boxes of one class that overlap more than this, the weaker is dropped", 0,
       1},
      {"classes", Kind::list, "", "The classes to keep, by label or number; all if not set"},
      {"max_objects", Kind::integer, "1000", "The most objects to keep in a frame or in a parent, best first", 1,
       100'000},
      {"top_k", Kind::integer, "5", "The most classes to keep of a classifier, best first", 1, 100'000},
      {"model_name", Kind::text, "", "The model's name in results; that of its file if not set"},
  };
  return keys;
}

Decoder::Decoder(const Model& model, const Settings& settings, const Settings* changes)
    : model_(model),
      recipe_(changed_recipe(model, changes)),
      filter_(model.family().usual_filter(recipe_)),
      name_(settings.has("model_name") ? settings.text("model_name") : fs::path(model.name()).stem().string()),
      labels_(std::make_shared<const std::vector<std::string>>(model.all_labels())) {
  changed_ =
      changes != nullptr && std::ranges::any_of(recipe_keys(), [&](const Key& key) { return changes->has(key.name); });
  if (settings.has("threshold")) filter_.threshold = static_cast<float>(settings.number("threshold"));
  if (settings.has("iou")) filter_.iou = static_cast<float>(settings.number("iou"));
  if (settings.has("max_objects")) filter_.max_objects = settings.integer("max_objects");
  if (settings.has("top_k")) filter_.top_k = settings.integer("top_k");
  filter_.classes = find_classes(settings, model);
}

std::vector<Attachment> Decoder::decode(const Pass& pass) const {
  std::vector<Attachment> attachments;
  if (!pass.jobs().empty() && pass.jobs()[0]->target().kind != Target::Kind::object) {
    attachments.push_back({no_object, decode_frame(pass)});
    return attachments;
  }
  attachments.reserve(pass.jobs().size() + pass.skipped().size());
  for (const auto& job : pass.jobs()) {
    attachments.push_back({job->target().parent, decode(*job, pass.frame_size()), &job->target()});
  }
  for (const Target& target : pass.skipped())
    attachments.push_back({target.parent, {.skipped = {why_skipped(target, name_)}}, &target});
  return attachments;
}

Findings Decoder::decode_frame(const Pass& pass) const {
  const FindingKind kind = model_.family().finds();
  const bool merges = kind == FindingKind::objects && pass.jobs().size() > 1;
  Findings all;
  std::vector<Sighting> sightings;
  for (const auto& job : pass.jobs()) {
    const Target& target = job->target();
    Findings found = decode(*job, pass.frame_size());
    if (merges) {
      for (Object& object : std::exchange(found.objects, {})) sightings.push_back({std::move(object), &target});
    }
    if (target.kind == Target::Kind::frame || kind == FindingKind::objects || kind == FindingKind::map) {
      all.add(std::move(found));
    } else {
      // Classes, text and embeddings have no place of their own, so their region becomes an object.
      all.objects.push_back({.box = target.box,
                             .score = 1,
                             .class_id = target.index,
                             .label = target.kind == Target::Kind::tile ? "tile" : "region",
                             .model = name_,
                             .attached = std::move(found)});
    }
  }
  if (merges) std::ranges::move(merge_sightings(std::move(sightings), filter_), std::back_inserter(all.objects));
  for (const Target& target : pass.skipped()) all.skipped.push_back(why_skipped(target, name_));
  return all;
}

Findings Decoder::decode(const Job& job, Size frame) const {
  const Family& family = model_.family();
  if (const auto classes = changed_ ? family.count_classes(job.outputs(), recipe_) : std::nullopt;
      classes && classes != model_.class_count()) {
    throw ConfigError("with this element's properties {} has {} classes, and not {}; check their counts", model_.name(),
                      *classes, model_.class_count().value_or(0));
  }
  const Target& target = job.target();
  Filter filter = filter_;
  const bool keeps_weak = keeps_weak_ && family.finds() == FindingKind::objects;
  if (keeps_weak) {
    filter.threshold = std::min(filter.threshold, weakest_score);
    filter.max_objects = std::max(filter.max_objects, Filter().max_objects);
  }
  Findings found = family.decode(job.outputs(), recipe_, filter);
  keep_sound(found, family);
  const Box whole = Box::of(target.source ? target.source->geometry().stored : frame);
  found.move(target.view.to_frame,
             (target.kind == Target::Kind::frame ? whole : whole.intersection(target.box)).pixels());
  add_names(found);
  if (keeps_weak) {
    const auto rest = std::ranges::stable_partition(
        found.objects, [&](const Object& object) { return object.score >= filter_.threshold; });
    const auto kept = std::min(rest.begin() - found.objects.begin(), static_cast<std::ptrdiff_t>(filter_.max_objects));
    const std::ranges::subrange weak(found.objects.begin() + kept, found.objects.end());
    std::ranges::move(weak, std::back_inserter(found.weak));
    found.objects.erase(weak.begin(), weak.end());
  }
  model_.diagnosis().note(found, job.outputs(), family, recipe_, filter_);
  return found;
}

void Decoder::add_names(Findings& found) const {
  const auto label = [&](auto& finding) {
    if (finding.label.empty()) finding.label = recipe_.label(finding.class_id);
  };
  const auto sign = [&](auto&... lists) {
    (std::ranges::for_each(lists, [&](auto& finding) { finding.model = name_; }), ...);
  };
  std::ranges::for_each(found.objects, label);
  std::ranges::for_each(found.classes, label);
  for (auto& map : found.maps) map.labels = labels_;
  if (filter_.classes.empty()) found.labels = labels_;
  sign(found.objects, found.classes, found.texts, found.embeddings, found.maps);
}

}  // namespace fovea
