// Models that give one vector for a whole picture.
#pragma once

#include "postprocess/parts/describe.hpp"

namespace fovea {

// Throws ConfigError, for `family`, unless that is all that the model gives.
inline const Tensor& only_vector(const Family& family, const Outputs& outputs) {
  if (outputs.tensors.size() != 1 || !outputs.tensors[0].is_vector()) refuse_outputs(family, outputs, "one vector");
  return outputs.tensors[0];
}

}  // namespace fovea
