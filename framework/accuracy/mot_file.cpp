#include "framework/accuracy/mot_file.hpp"

#include <algorithm>
#include <cmath>

#include "framework/accuracy/formats.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::accuracy {
namespace {

constexpr std::uintmax_t largest_mot_file = 1'000'000'000;
constexpr double largest_number = 1e9;
constexpr std::string_view unused_columns = ",-1,-1,-1\n";

// Columns are read by position, so corners or another order must not pass.
void check_heading(const std::string& text) {
  const auto names = split(lower_case(text), text.find_first_of(",;\t") != std::string::npos ? ",;\t" : " ");
  if (names.size() < 6 || !names[4].contains('w') || !names[5].contains('h'))
    throw ConfigError("the columns must be frame, id, left, top, width and height, in that order");
}

MotRow read_row(const std::vector<double>& cells) {
  if (cells.size() < 6)
    throw ConfigError("a row has frame, id, left, top, width and height, but this has {} columns", cells.size());
  const auto number = [&](size_t column) {
    if (std::abs(cells[column]) > largest_number) throw ConfigError("{} is not a number up to 1e9", cells[column]);
    return cells[column];
  };
  if (number(0) < 1 || number(0) != std::floor(number(0)))
    throw ConfigError("frames are whole numbers from 1, not {}", cells[0]);
  return {static_cast<int>(number(0)),
          static_cast<std::int64_t>(number(1)),
          {number(2), number(3), number(4), number(5)},
          cells.size() > 6 ? number(6) : 1,
          cells.size() == 9 ? number(7) : -1};
}

}  // namespace

std::vector<MotRow> read_mot_rows(const fs::path& path) {
  std::vector<MotRow> rows;
  bool may_be_heading = true;
  for (const auto& [number, text] : read_lines(path, largest_mot_file)) {
    const auto words = split(text, ",; \t\"");
    if (words.empty() || text.starts_with('#')) continue;
    try {
      if (std::exchange(may_be_heading, false) && lower_case(words[0]).starts_with("frame")) {
        check_heading(text);
      } else {
        rows.push_back(read_row(read_numbers(text)));
      }
    } catch (const ConfigError& error) {
      throw ConfigError("{}:{}: {}", path.string(), number, error.what());
    }
  }
  std::ranges::stable_sort(rows, {}, &MotRow::frame);
  return rows;
}

std::string mot_line(std::int64_t frame, std::int64_t id, const Box& box, float score) {
  return fmt::format("{},{},{:.2f},{:.2f},{:.2f},{:.2f},{:.3f}{}", frame, id, box.left, box.top, box.width(),
                     box.height(), score, unused_columns);
}

// Detections have the id -1, and a ground truth has a whole score.
bool is_mot_log(const std::string& start) {
  const auto line = start.substr(0, start.find('\n') + 1);
  const auto cells = split(line, ",");
  return line.ends_with(unused_columns) && cells.size() == 10 && cells[1] != "-1" && cells[6].size() == 5;
}

}  // namespace fovea::accuracy
