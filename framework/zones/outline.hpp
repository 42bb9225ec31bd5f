#pragma once

#include <string>
#include <vector>

#include "framework/config/settings.hpp"
#include "framework/image/view.hpp"
#include "framework/result/result.hpp"

namespace fovea {

// A line or a polygon that the user drew, for some classes.
struct Outline {
  std::string name;
  std::vector<float> points;         // x and y of each, in fractions of the upright frame
  std::vector<std::string> classes;  // as class_word gives them; empty for all

  [[nodiscard]] bool counts(const Object& object) const;

  // These take a point in pixels. The distance is above 0 inside a polygon, and on a line's `in` side, which is on the
  // right of one who goes from its first point to its second. Edges along the frame's border do not count as near.
  [[nodiscard]] double distance(Point point, Size frame) const;
  // For a line: how far the frame reaches on the side of this distance.
  [[nodiscard]] double room(double side, Size frame) const;
  // For a line: whether the point lies between its ends, seen along it.
  [[nodiscard]] bool spans(Point point, Size frame) const;
};

// A label in lower case, with _ for a space.
std::string class_word(const std::string& label);

// Those under `lines`, `zones` or `ignore`. Throws ConfigError.
std::vector<Outline> read_outlines(const Settings& settings, const std::string& key);

}  // namespace fovea
