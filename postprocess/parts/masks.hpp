// The ways in which detectors give an object's mask. All are in input pixels.
#pragma once

#include "framework/result/mask.hpp"
#include "framework/tensor/table.hpp"

namespace fovea {

// The sum of prototypes that cover the input, weighted by a cell of `weights`, inside the box.
Mask prototype_mask(const Table& prototypes, const Table& weights, int cell, const Box& box, Size input);

// From a small grid of one field that is stretched over the box. The object is where it is above `level`.
Mask stretched_mask(const Table& grid, float level, const Box& box);

// From such a grid of probabilities, as Mask R-CNN's own code pastes it: with a border of one cell, over whole pixels.
Mask rcnn_mask(const Table& grid, const Box& box);

// From probabilities that were pasted so into a grid of the input's size.
Mask pasted_mask(const Table& grid, const Box& box);

}  // namespace fovea
