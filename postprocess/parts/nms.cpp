#include "postprocess/parts/nms.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "framework/image/neighbours.hpp"

namespace fovea {

namespace {

// The candidates of one class, best first.
struct Rivals {
  struct Entry {
    Box box;
    size_t place;  // among all candidates
  };

  std::vector<Entry> entries;
  std::optional<Neighbours> near;
};

}  // namespace

std::vector<Candidate> suppress(std::vector<Candidate> candidates, float iou, size_t limit) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
  if (iou >= 1) {
    candidates.resize(std::min(candidates.size(), limit));
    return candidates;
  }
  std::map<int, Rivals> by_class;
  for (size_t i = 0; i < candidates.size(); ++i)
    by_class[candidates[i].class_id].entries.push_back({candidates[i].box, i});
  // The centres of two boxes that overlap so much are nearer than this many sides of either.
  const float reach = 1.01F * std::max(1 - iou, (0.5F / iou) - 0.5F);
  std::vector<bool> covered(candidates.size());
  std::vector<Candidate> kept;
  for (size_t i = 0; i < candidates.size() && kept.size() < limit; ++i) {
    if (covered[i]) continue;
    const Box box = kept.emplace_back(candidates[i]).box;
    Rivals& rivals = by_class.at(candidates[i].class_id);
    const Neighbours& near =
        rivals.near ? *rivals.near : rivals.near.emplace(std::span<const Rivals::Entry>(rivals.entries));
    near.within(Box::centred(box.centre_x(), box.centre_y(), 2 * reach * box.width(), 2 * reach * box.height()),
                [&](int index) {
                  const auto& [other, place] = rivals.entries[index];
                  if (place > i && !covered[place] && overlap(box, other) > iou) covered[place] = true;
                });
  }
  return kept;
}

}  // namespace fovea
