#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

#include "framework/support/error.hpp"

namespace fovea {

// Its message has one line for each mistake.
class MistakesError : public ConfigError {
 public:
  using ConfigError::ConfigError;
};

// Gathers mistakes, so that the user hears of all at once. Beyond the first hundred they are not kept.
class Mistakes {
 public:
  // Returns false if `action` throws ConfigError.
  template <typename Action>
  bool attempt(const Action& action) {
    try {
      action();
      return true;
    } catch (const ConfigError& error) {
      add(error.what());
      return false;
    }
  }

  void add(std::string line) {
    constexpr size_t most = 100;
    std::ranges::replace(line, '\n', ' ');
    if (lines_.size() < most && std::ranges::count(lines_, line) == 0) lines_.push_back(std::move(line));
  }

  [[nodiscard]] bool any() const { return !lines_.empty(); }

  void throw_if_any() const {
    if (any()) throw MistakesError("{}", fmt::join(lines_, "\n"));
  }

 private:
  std::vector<std::string> lines_;
};

}  // namespace fovea
