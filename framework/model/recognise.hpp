// Works out a model's recipe from its graph and from what is stated about it. `name` is for error messages.
#pragma once

#include <string>

#include "framework/model/family.hpp"

namespace fovea {

// The family that is stated, or else the only one that recognises the graph. Throws ConfigError rather than guess.
const Family& choose_family(const std::string& name, const Graph& graph, const Settings& stated, Families families);

// `stated`, over what the graph shows, over what is usual for the family. Throws ConfigError if the outputs or the
// number of labels do not suit it.
Settings complete_recipe(const std::string& name, const Graph& graph, const Settings& stated, const Family& family);

}  // namespace fovea
