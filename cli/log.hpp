// Messages for whoever runs the command, on standard error. Passwords in them are hidden.
#pragma once

#include <cstdint>
#include <exception>
#include <string>

namespace fovea::cli {

enum class Level : std::uint8_t { info, warning, error };

// From then on each message is a line of JSON, with `utc`, `level`, `message` and perhaps `stream`.
void log_as_json();
// Whether standard error is a terminal that a person reads.
bool is_interactive();

void say(const std::string& text);
void log(Level level, const std::string& text, const std::string& stream = {});
// One line, or one for each of several mistakes.
void log_error(const std::exception& error);

}  // namespace fovea::cli
