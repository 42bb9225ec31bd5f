#pragma once

#include <string>
#include <vector>

#include "framework/config/settings.hpp"

namespace fovea {

// The names that a recipe's `labels` key gives: a list, a text file with one name a line, a YAML file with `names`
// (as Ultralytics writes), or a list that comes with Fovea, such as coco80.txt. Empty if the key is not set.
std::vector<std::string> read_labels(const Settings& recipe);

}  // namespace fovea
