#include "cli/log.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "framework/config/mistakes.hpp"
#include "framework/support/secrets.hpp"
#include "framework/support/text.hpp"
#include "framework/support/utc.hpp"

namespace fovea::cli {
namespace {

bool as_json = false;

}  // namespace

void log_as_json() {
  as_json = true;
}

bool is_interactive() {
  return !as_json && isatty(STDERR_FILENO) != 0;
}

void log(Level level, const std::string& text, const std::string& stream) {
  auto line = hide_secrets(stream.empty() || as_json ? text : stream + ": " + text);
  if (as_json) {
    constexpr std::array names{"info", "warning", "error"};
    line = fmt::format(R"({{"utc":"{}","level":"{}",{}"message":{}}})", utc_text(std::chrono::system_clock::now()),
                       names.at(static_cast<size_t>(level)),
                       stream.empty() ? "" : fmt::format(R"("stream":{},)", json_string(stream)), json_string(line));
  } else {
    // A camera's words must not steer the terminal.
    std::ranges::replace_if(line, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
    line = fmt::format("{}fovea: {}", is_interactive() ? "\r\033[J" : "", line);
  }
  std::fputs((line + '\n').c_str(), stderr);
}

void say(const std::string& text) {
  log(Level::info, text);
}

void log_error(const std::exception& error) {
  const bool has_many = dynamic_cast<const MistakesError*>(&error) != nullptr;
  for (const auto& line : has_many ? split(error.what(), "\n") : std::vector<std::string>{error.what()})
    log(Level::error, line);
}

}  // namespace fovea::cli
