// The ways in which detectors give an object's mask. All are in input pixels.
#pragma once

#include "framework/result/mask.hpp"
#include "framework/tensor/table.hpp"

namespace fovea {

// The sum of prototypes that cover the input, weighted by a cell of `weights`, inside the box.
Mask prototype_mask(const Table& prototypes, const Table& weights, int cell, const Box& box, Size input);

// From a small grid of one field that is stretched over the box. The object is where it is above `level`.
Mask stretched_mask(const Table& grid, float level, const Box& box);

// The same from a grid that covers the whole input, pixel for pixel.
Mask pasted_mask(const Table& grid, float level, const Box& box);

}  // namespace fovea
