#pragma once

#include <vector>

#include "framework/image/geometry.hpp"

namespace fovea {

// A box that may become an object. `part` and `cell` say where in the outputs it came from.
struct Candidate {
  Box box;
  float score = 0;
  int class_id = 0;
  int part = 0;
  int cell = 0;
};

// The best `limit` candidates, best first, without those that overlap a better one of their class by more than `iou`.
std::vector<Candidate> suppress(std::vector<Candidate> candidates, float iou, size_t limit);

}  // namespace fovea
