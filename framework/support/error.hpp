#pragma once

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <stdexcept>
#include <utility>

namespace fovea {

// What kind of thing went wrong, for programs.
enum class Fault : std::uint8_t {
  failed,
  invalid_argument,
  cannot_open_file,
  invalid_model,
  no_device,
  too_many_runs,
  timeout,
  cancelled,
};

inline const char* fault_name(Fault fault) {
  constexpr std::array names{"failed",    "invalid_argument", "cannot_open_file", "invalid_model",
                             "no_device", "too_many_runs",    "timeout",          "cancelled"};
  return names.at(static_cast<size_t>(fault));
}

// A failure while running. The message is one line for the user: the thing, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  Error(Fault fault, fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)), fault_(fault) {}
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> text, Args&&... args)
      : Error(Fault::failed, text, std::forward<Args>(args)...) {}

  [[nodiscard]] Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

// A mistake in what the user asked for, which trying again cannot mend.
class ConfigError : public Error {
 public:
  using Error::Error;
  template <typename... Args>
  explicit ConfigError(fmt::format_string<Args...> text, Args&&... args)
      : Error(Fault::invalid_argument, text, std::forward<Args>(args)...) {}
};

}  // namespace fovea
