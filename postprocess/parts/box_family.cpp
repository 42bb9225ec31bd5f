#include "postprocess/parts/box_family.hpp"

#include <cmath>

namespace fovea {

void Candidates::add(const Box& box, float score, int class_id, int cell) {
  if (!(score >= filter_.threshold && std::isfinite(score) && box.has_area() && filter_.wants(class_id))) return;
  const Box kept = clips_ ? box.clipped({0, 0, input_.width, input_.height}) : box;
  if (kept.has_area()) candidates_.push_back({kept, score, class_id, static_cast<int>(details_.size()) - 1, cell});
}

std::vector<Object> Candidates::select() {
  const auto kept = suppress(std::move(candidates_), suppresses_ ? filter_.iou : 1, filter_.max_objects);
  std::vector<Object> objects;
  objects.reserve(kept.size());
  for (const auto& [box, score, class_id, part, cell] : kept) {
    objects.push_back({box, score, class_id});
    if (details_[part] && !filter_.boxes_only) details_[part](cell, objects.back());
  }
  return objects;
}

Findings BoxFamily::decode(const Outputs& outputs, const Recipe& recipe, const Filter& filter) const {
  Candidates found(filter, outputs.input);
  collect(outputs, recipe, found);
  return {found.select()};
}

}  // namespace fovea
