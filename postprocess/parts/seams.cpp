#include "postprocess/parts/seams.hpp"

#include <algorithm>
#include <cmath>

namespace fovea {
namespace {

constexpr float seam_width = 0.01F;      // a box this near a side of its tile, as a share of the tile, touches it
constexpr float least_inside = 0.7F;     // of a piece, in the box that holds it
constexpr float least_alignment = 0.5F;  // of two pieces, along their seam

// Whether a box was cut by a seam that runs down the frame, or across it.
struct Cuts {
  bool down = false;
  bool across = false;

  [[nodiscard]] bool any() const { return down || across; }
};

Cuts find_cuts(const Sighting& sighting) {
  const auto& [box, tile, area] = std::tie(sighting.object.box, sighting.target->box, sighting.target->tiled);
  if (sighting.target->kind != Target::Kind::tile) return {};
  const auto cut = [](float side, float tile_side, float area_side, float length) {
    return std::abs(side - tile_side) < seam_width * length && std::abs(tile_side - area_side) >= seam_width * length;
  };
  return {cut(box.left, tile.left, area.left, tile.width()) || cut(box.right, tile.right, area.right, tile.width()),
          cut(box.top, tile.top, area.top, tile.height()) || cut(box.bottom, tile.bottom, area.bottom, tile.height())};
}

struct Kept {
  Sighting sighting;
  Cuts cuts;
  float weight;  // of the whole boxes that it is the mean of
};

// Each view places a box a little differently, so their mean is better than the best. The sure ones count most.
void average(Kept& kept, const Kept& next) {
  kept.weight += next.weight;
  const float share = kept.weight > 0 ? next.weight / kept.weight : 0;
  for (const auto side : {&Box::left, &Box::top, &Box::right, &Box::bottom}) {
    kept.sighting.object.box.*side += share * (next.sighting.object.box.*side - kept.sighting.object.box.*side);
  }
}

Box around(const Box& a, const Box& b) {
  return {std::min(a.left, b.left), std::min(a.top, b.top), std::max(a.right, b.right), std::max(a.bottom, b.bottom)};
}

// Whether `kept` already stands for the object, after growing by it if both are pieces.
bool absorbs(Kept& kept, const Kept& next, float iou) {
  Object& known = kept.sighting.object;
  const Object& object = next.sighting.object;
  if (known.class_id != object.class_id) return false;
  const Box both = known.box.intersection(object.box);
  if (both.width() < 0 || both.height() < 0) return false;
  if (kept.sighting.target == next.sighting.target) return false;  // the family has dealt with those
  const bool same = overlap(known.box, object.box) > iou;
  if (!next.cuts.any()) {
    if (same) average(kept, next);
    return same;
  }

  const bool held = both.area() >= least_inside * object.box.area();
  if (!kept.cuts.any()) return held || same;
  const Box joined = around(known.box, object.box);
  const bool meets = (kept.cuts.down && next.cuts.down && both.height() >= least_alignment * joined.height()) ||
                     (kept.cuts.across && next.cuts.across && both.width() >= least_alignment * joined.width());
  if (!meets && !held && both.area() < least_inside * known.box.area()) return false;
  known.box = joined;
  kept.cuts = {kept.cuts.down || next.cuts.down, kept.cuts.across || next.cuts.across};
  return true;
}

}  // namespace

std::vector<Object> merge_sightings(std::vector<Sighting> sightings, const Filter& filter) {
  std::ranges::stable_sort(sightings, std::greater(), [](const Sighting& each) { return each.object.score; });
  std::vector<Kept> kept;
  for (const bool pieces : {false, true}) {
    const size_t limit = kept.size() + filter.max_objects;
    for (Sighting& sighting : sightings) {
      const Cuts cuts = find_cuts(sighting);
      if (cuts.any() != pieces || kept.size() == limit) continue;
      Kept next{sighting, cuts, std::pow(sighting.object.score, 4.0F)};
      if (std::ranges::none_of(kept, [&](Kept& other) { return absorbs(other, next, filter.iou); }))
        kept.push_back(std::move(next));
    }
  }
  std::vector<Object> objects;
  objects.reserve(kept.size());
  for (Kept& each : kept) objects.push_back(std::move(each.sighting.object));
  std::ranges::stable_sort(objects, std::greater(), &Object::score);
  objects.resize(std::min(objects.size(), filter.max_objects));
  return objects;
}

}  // namespace fovea
