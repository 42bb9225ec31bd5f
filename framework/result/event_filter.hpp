#pragma once

#include <algorithm>

#include "framework/config/settings.hpp"
#include "framework/result/result.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {

// The kinds of event that an output's `events` names; all if it is not set.
class EventFilter {
 public:
  explicit EventFilter(const Settings& settings) : kinds_(settings.list("events")) {
    for (auto& kind : kinds_) {
      kind = lower_case(kind);
      if (std::ranges::count(event_kinds, kind) > 0) continue;
      throw ConfigError("{}: events: '{}' is not a kind of event; {}", settings.origin("events"), kind,
                        suggest(kind, {event_kinds.begin(), event_kinds.end()}));
    }
  }

  bool operator()(const Event& event) const { return kinds_.empty() || std::ranges::count(kinds_, event.kind) > 0; }

 private:
  std::vector<std::string> kinds_;
};

}  // namespace fovea
