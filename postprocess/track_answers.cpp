#include "postprocess/track_answers.hpp"

namespace fovea {

std::vector<Attachment> TrackAnswers::combine(std::vector<Attachment> attachments, FrameResult& result,
                                              const Gallery* gallery) {
  std::unordered_map<std::int64_t, int> ids;
  for (const Object& object : result.objects) {
    if (object.track != 0) ids[object.track] = object.id;
  }
  std::vector<Attachment> kept;
  for (Attachment& each : attachments) {
    if (gallery != nullptr) gallery->name(each.found);
    const std::int64_t track = each.target != nullptr ? each.target->track : 0;
    const bool is_answer = !each.found.classes.empty() || !each.found.texts.empty() || !each.found.embeddings.empty();
    if (track != 0 && is_answer) {
      Known& known = tracks_[track];
      known.answers.add(each.found, each.target->weight);
      known.combined = known.answers.combined();
      known.is_fresh = true;
      if (gallery != nullptr) gallery->name(known.combined);
    }
    // A track that has ended has no object. What lies inside a tracked object keeps its own answer too.
    const bool is_replaced = track != 0 && (!ids.contains(track) || (is_answer && ids.at(track) == each.parent));
    if (!is_replaced) kept.push_back(std::move(each));
  }
  for (const Object& object : result.objects) {
    const auto known = tracks_.find(object.track);
    if (known == tracks_.end()) continue;
    kept.push_back({object.id, known->second.combined});
    if (!std::exchange(known->second.is_fresh, false)) kept.back().found.embeddings.clear();
  }
  for (Event& event : result.events) {
    if (!event.record) continue;
    if (auto known = tracks_.extract(event.track)) event.record->add(std::move(known.mapped().combined));
  }
  return kept;
}

}  // namespace fovea
