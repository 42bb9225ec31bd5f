#include "cli/command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace fovea::cli {
namespace {

// Two models may be one file.
std::string prefix(const Runner& runner, const std::string& model) {
  return runner.models().size() > 1 ? model + ": " : "";
}

}  // namespace

void say(const std::string& text) {
  auto line = text;
  std::ranges::replace(line, '\n', ' ');
  const char* clear_progress = isatty(STDERR_FILENO) != 0 ? "\r\033[K" : "";
  std::fputs(fmt::format("{}fovea: {}\n", clear_progress, line).c_str(), stderr);
}

Keys without_file(Keys keys) {
  std::erase_if(keys, [](const Key& key) { return key.name == "file"; });
  return keys;
}

void announce(const Runner& runner) {
  for (const auto& [name, model] : runner.models()) {
    say(prefix(runner, name) + model->summary());
    if (const auto flaw = model->flaw(); !flaw.empty()) say("warning: " + prefix(runner, name) + flaw);
  }
}

void voice_doubts(const Runner& runner) {
  for (const auto& [name, model] : runner.models()) {
    if (const auto doubt = model->doubt(); !doubt.empty()) say(prefix(runner, name) + doubt);
  }
}

}  // namespace fovea::cli
