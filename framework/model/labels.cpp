#include "framework/model/labels.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "framework/config/yaml.hpp"
#include "framework/support/error.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr std::uintmax_t largest_label_file = 10'000'000;

// Lines such as "0 cat" and "1: dog" lose their numbers, unless only those tell the names apart, as in "2 stars".
std::vector<std::string> without_numbers(const std::vector<std::string>& lines) {
  constexpr std::string_view separators = " \t:,;";
  std::vector<std::string> names;
  for (const auto& line : lines) {
    const size_t end = line.find_first_of(separators);
    const size_t start = line.find_first_not_of(separators, end);
    if (start == std::string::npos || line.substr(0, end) != std::to_string(names.size())) return lines;
    names.push_back(line.substr(start));
  }
  return std::set(names.begin(), names.end()).size() == names.size() ? names : lines;
}

std::vector<std::string> read_list(const fs::path& path, BlankLines blanks) {
  std::vector<std::string> labels;
  for (auto& [number, text] : read_lines(path, largest_label_file)) {
    labels.push_back(std::move(text));
    if (blanks == BlankLines::refuse && number != std::ssize(labels)) {
      throw ConfigError("{} has blank lines, which may or may not be classes; name them or remove them", path.string());
    }
  }
  return without_numbers(labels);
}

std::vector<std::string> read_names(const fs::path& path, const Keys& keys) {
  const YamlFile file(path);
  Settings found(keys);
  for (const auto& member : file.members(file.root())) {
    if (member.key == "names") file.read({"labels", member.place, member.value}, found);
  }
  return found.list("labels");
}

}  // namespace

std::vector<std::string> read_labels(const Settings& recipe, BlankLines blanks) {
  const auto& text = recipe.text("labels");
  fs::path path = text;

  std::error_code too_long;
  const bool is_file =
      fs::is_regular_file(path, too_long) || (!text.contains(',') && (path.has_extension() || path.has_parent_path()));
  if (text.starts_with('[') || !is_file) return recipe.list("labels");

  if (const auto shipped = data_dir() / "configs" / "labels" / path;
      !fs::exists(path, too_long) && fs::exists(shipped, too_long)) {
    path = shipped;
  }
  auto labels = is_yaml(path) ? read_names(path, recipe.keys()) : read_list(path, blanks);
  if (labels.empty()) throw ConfigError("{} holds no labels", path.string());
  return labels;
}

bool is_background(const std::string& label) {
  constexpr std::array names{"background", "bg", "???", "n/a", "none", "unlabeled", "unlabelled"};
  const auto words = split(lower_case(label), "_");
  return words.size() == 1 && std::ranges::count(names, words[0]) > 0;
}

}  // namespace fovea
