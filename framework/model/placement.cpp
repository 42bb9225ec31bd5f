#include "framework/model/placement.hpp"

#include <cmath>

#include "framework/support/error.hpp"

namespace fovea {

const Keys& group_keys() {
  static const Keys keys{
      {"share", Kind::number, "100", "The group's share of the device's time, in percent", 1, 100},
      {"borrow", Kind::flag, "false", "Whether the group may also use time that nobody else wants"},
  };
  return keys;
}

const Keys& placement_keys() {
  static const Keys keys =
      Keys{
          {"priority", Kind::integer, "0", "Of the jobs that wait for the device, the highest goes first", 0, 255},
          {"cores", Kind::numbers, "", "The device's cores that may run the model, counted from 0; any if not set", 0,
           4095},
          {"group", Kind::text, "", "A name for models that have one share of the device between them"},
      } +
      group_keys();
  return keys;
}

Placement read_placement(const Settings& settings) {
  for (const char* key : {"share", "borrow"}) {
    if (settings.has(key) && !settings.has("group"))
      throw ConfigError("{}: `{}` needs a `group`", settings.origin(key), key);
  }
  if (settings.has("group") && !settings.has("share")) {
    throw ConfigError("{}: the group '{}' has no `share`", settings.origin("group"), settings.text("group"));
  }
  Placement placement{
      settings.integer("priority"), {}, {settings.text("group"), settings.number("share"), settings.flag("borrow")}};
  for (const float core : settings.numbers("cores")) {
    if (core != std::floor(core))
      throw ConfigError("{}: cores: {} is not a whole number", settings.origin("cores"), core);
    placement.cores.push_back(static_cast<int>(core));
  }
  return placement;
}

}  // namespace fovea
