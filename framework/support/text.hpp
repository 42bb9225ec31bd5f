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

}  // namespace fovea
