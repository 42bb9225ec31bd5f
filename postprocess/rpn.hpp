// The step between the two segments of a Faster R-CNN on HiSilicon's NNIE: decode the first segment's outputs with the
// family `rpn`, and hand the boxes to the second.
#pragma once

#include <span>

#include "framework/config/settings.hpp"
#include "framework/result/result.hpp"
#include "framework/tensor/tensor.hpp"

namespace fovea {

// The input and the anchors of Caffe's Faster R-CNN.
void assume_rpn(Settings& recipe);

// Fills an int32 blob [..., rows, 4] with corners in 20.12 fixed point, as many as it has rows for, and returns how
// many it wrote: the height to give the blob. With none, the second segment must be skipped.
int write_proposals(std::span<const Object> proposals, const Tensor& blob);

}  // namespace fovea
