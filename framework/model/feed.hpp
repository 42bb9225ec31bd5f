// Filling a model's inputs. The recipe's `inputs` says what those besides the picture get.
#pragma once

#include "framework/model/graph.hpp"
#include "framework/model/recipe.hpp"

namespace fovea {

// Adds to `inputs` what is usual for the names that it leaves out. Throws ConfigError for one that is not known, or
// whose values do not suit it.
void complete_inputs(const Graph& graph, Settings& recipe);

// Fills one slot of a batch.
void feed(const Image& image, const View& view, const Recipe& recipe, const std::vector<Tensor>& inputs, int slot = 0);

}  // namespace fovea
