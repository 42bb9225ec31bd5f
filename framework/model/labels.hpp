#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/config/settings.hpp"

namespace fovea {

// A blank line between names may stand for a class. Skipping it is safe only if the number of classes is checked.
enum class BlankLines : std::uint8_t { skip, refuse };

// The names that a recipe's `labels` key gives: a list, a text file with one name a line, a YAML file with `names`
// (as Ultralytics writes), or a list that comes with Fovea, such as coco80.txt. Empty if the key is not set.
std::vector<std::string> read_labels(const Settings& recipe, BlankLines blanks = BlankLines::skip);

// Whether it is a usual name for no class, such as "__background__" or "???".
bool is_background(const std::string& label);

}  // namespace fovea
