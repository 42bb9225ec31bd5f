#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace fovea {

// A failure while running. The message is one line for the user: the thing, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}
};

// A mistake in what the user asked for, which trying again cannot mend.
class ConfigError : public Error {
 public:
  using Error::Error;
};

}  // namespace fovea
