#pragma once

#include "framework/model/family.hpp"
#include "framework/model/model_file.hpp"

namespace fovea {

// A graph, and how to read what it gives.
struct Variant {
  Plan plan;
  const Recipe& recipe;
};

// Runs both variants in full precision on a test picture and compares the boxes that they decode to, from all over the
// picture and however weak, and the points and masks of the best. Then finds out whether the rewritten graph takes
// another input size.
Verdict check_rewrite(const ModelFile& file, const Family& family, const Variant& original, const Variant& rewritten);

}  // namespace fovea
