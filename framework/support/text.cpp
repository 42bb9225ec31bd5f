#include "framework/support/text.hpp"

#include <fmt/ranges.h>

#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include <charconv>
#include <climits>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <random>
#include <span>
#include <utility>

namespace fovea {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);  // NOLINT(modernize-use-ranges): not in the GCC of boards
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  const size_t first = text.find_first_not_of(space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(space) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (const auto piece = trim(text.substr(start, end - start)); !piece.empty()) pieces.emplace_back(piece);
    start = end + 1;
  }
  return pieces;
}

std::string suggest(std::string_view word, const std::vector<std::string>& choices) {
  if (choices.empty()) return "there is none to choose from";
  const auto typed = lower_case(word.substr(0, 64));
  const auto distance = [&](const std::string& choice) { return edit_distance(typed, lower_case(choice)); };
  const auto& nearest = *std::ranges::min_element(choices, {}, distance);
  if (distance(nearest) <= std::max<size_t>(1, typed.size() / 3)) return fmt::format("did you mean '{}'?", nearest);
  const auto shown = std::span(choices).first(std::min<size_t>(choices.size(), 24));
  return fmt::format("choose from {}{}", fmt::join(shown, ", "), shown.size() < choices.size() ? ", ..." : "");
}

std::optional<double> to_number(std::string_view text) {
  text = trim(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value) ? std::optional(value)
                                                                                          : std::nullopt;
}

std::optional<int> to_integer(std::string_view text) {
  const auto number = to_number(text);
  const bool whole = number && std::abs(*number) <= INT_MAX && *number == std::floor(*number);
  return whole ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string as_utf8(const std::string& text) {
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char letter) { return letter < 128; });
  return is_ascii ? text : nlohmann::json::parse(json_string(text)).get<std::string>();
}

std::string safe_name(const std::string& text) {
  std::string safe;
  for (const char letter : as_utf8(text)) {
    const auto code = static_cast<unsigned char>(letter);
    const bool is_special =
        std::string_view("/\\%+#").contains(letter) || std::iscntrl(code) != 0 || (letter == '.' && safe.empty());
    safe += is_special ? fmt::format("%{:02X}", code) : std::string(1, letter);
  }
  return safe;
}

std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace fovea
