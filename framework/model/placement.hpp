#pragma once

#include <string>
#include <vector>

#include "framework/config/settings.hpp"

namespace fovea {

// Work that has one share of a device's time between it. All who name a group must describe it alike.
struct Group {
  std::string name;      // empty for work outside all groups, which has no limit
  double share = 100;    // in percent
  bool borrows = false;  // it may also use time that nobody else wants

  bool operator==(const Group&) const = default;
};

// When and where work runs on its device.
struct Placement {
  int priority = 0;        // up to 255; higher goes first
  std::vector<int> cores;  // counted from 0; empty for any
  Group group;
};

// `priority`, `cores` and `group`, and the keys of a group.
const Keys& placement_keys();
// `share` and `borrow`.
const Keys& group_keys();

// Throws ConfigError unless `group` and `share` are set together.
Placement read_placement(const Settings& settings);

}  // namespace fovea
