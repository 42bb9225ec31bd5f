#pragma once

#include <vector>

#include "framework/model/family.hpp"
#include "framework/model/view_plan.hpp"

namespace fovea {

// An object as one view of a frame saw it.
struct Sighting {
  Object object;
  const Target* target;
};

// Each object once, best first, with the mean of its whole boxes. A box that touches a seam of its tile gives way to a
// whole one that holds it, and pieces that meet across a seam are joined, keeping the points and mask of the best.
std::vector<Object> merge_sightings(std::vector<Sighting> sightings, const Filter& filter);

}  // namespace fovea
