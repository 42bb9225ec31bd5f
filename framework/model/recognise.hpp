// Works out a model's recipe from its graph and from what is stated about it. `name` is for error messages.
#pragma once

#include <string>

#include "framework/model/family.hpp"

namespace fovea {

// Sets the labels if there are as many classes as COCO uses (80) or numbers (90).
void assume_coco_labels(std::int64_t classes, Settings& recipe);

// The family that is stated or that the library `decoder` gives, or else the only one that recognises the graph. Throws
// ConfigError rather than guess.
const Family& choose_family(const std::string& name, const Graph& graph, const Settings& stated, Families families);

// `stated`, over what the graph shows, over what is usual for the family. Throws ConfigError if the outputs or the
// number of labels do not suit it.
Settings complete_recipe(const std::string& name, const Graph& graph, const Settings& stated, const Family& family);

}  // namespace fovea
