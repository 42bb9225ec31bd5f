// Filling a model's inputs. The recipe's `inputs` says what those besides the picture get.
#pragma once

#include "framework/model/backend.hpp"
#include "framework/model/graph.hpp"
#include "framework/model/recipe.hpp"

namespace fovea {

// Adds to `inputs` what is usual for the names that it leaves out. Throws ConfigError for one that is not known, or
// whose values do not suit it.
void complete_inputs(const Graph& graph, Settings& recipe);

// Fills one slot of a batch.
// `frame` and the result are as for Request::set_picture.
View feed(const Image& image, const View& view, const Recipe& recipe, Request& request, int slot = 0,
          std::shared_ptr<const void> frame = {});

}  // namespace fovea
