#include "postprocess/parts/nms.hpp"

#include <algorithm>
#include <map>

namespace fovea {

std::vector<Candidate> suppress(std::vector<Candidate> candidates, float iou, size_t limit) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
  std::vector<Candidate> kept;
  std::map<int, std::vector<Box>> by_class;
  for (const auto& candidate : candidates) {
    if (kept.size() == limit) break;
    auto& better = by_class[candidate.class_id];
    const auto covers = [&](const Box& box) { return overlap(box, candidate.box) > iou; };
    if (iou < 1 && std::ranges::any_of(better, covers)) continue;
    better.push_back(candidate.box);
    kept.push_back(candidate);
  }
  return kept;
}

}  // namespace fovea
