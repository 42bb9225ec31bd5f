#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fovea {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

// The trimmed, non-empty pieces between any of the separators.
std::vector<std::string> split(std::string_view text, std::string_view separators);

// "did you mean 'x'?" if one of `choices` is close to `word`, and otherwise the choices themselves.
std::string suggest(std::string_view word, const std::vector<std::string>& choices);

// The finite number that is all of the text, but for blanks around it.
std::optional<double> to_number(std::string_view text);
std::optional<int> to_integer(std::string_view text);

// In quotes. File names need not be UTF-8, but JSON must be, so stray bytes are replaced.
std::string json_string(const std::string& text);

// The text with stray bytes replaced in the same way.
std::string as_utf8(const std::string& text);

// The text as one piece of a path or a topic. Slashes, %, control characters, MQTT's wildcards and a dot at the start
// are percent-encoded, so different texts stay different.
std::string safe_name(const std::string& text);

// Sixteen random hexadecimal digits.
std::string random_id();

}  // namespace fovea
