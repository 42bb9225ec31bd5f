// Times as text. Given a time point itself, fmt 9 writes local time, and no fraction of a second.
#pragma once

#include <fmt/chrono.h>

#include <chrono>
#include <string>

namespace fovea {

inline std::tm utc_calendar(std::chrono::system_clock::time_point time) {
  return fmt::gmtime(std::chrono::system_clock::to_time_t(std::chrono::floor<std::chrono::seconds>(time)));
}

// Such as 2027-01-02T10:00:00.480Z.
inline std::string utc_text(std::chrono::system_clock::time_point time) {
  const auto fraction =
      std::chrono::floor<std::chrono::milliseconds>(time) - std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%FT%T}.{:03}Z", utc_calendar(time), fraction.count());
}

}  // namespace fovea
