#include "framework/model/labels.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "framework/config/yaml.hpp"
#include "framework/support/error.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr std::uintmax_t largest_file = 10'000'000;

std::vector<std::string> read_lines(const fs::path& path, BlankLines blanks) {
  auto text = read_file(path, largest_file);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  const auto line_count = std::ranges::count(text.substr(0, text.find_last_not_of(" \t\r\n") + 1), '\n') + 1;
  if (blanks == BlankLines::refuse && line_count > std::ssize(split(text, "\r\n"))) {
    throw ConfigError("{} has blank lines, which may or may not be classes; name them or remove them", path.string());
  }
  try {
    if (nlohmann::json(text).dump().find("\\u0000") == std::string::npos) return split(text, "\r\n");
  } catch (const nlohmann::json::type_error&) {  // NOLINT(bugprone-empty-catch): reported below
  }
  throw ConfigError("{} is not UTF-8 text; save it as UTF-8", path.string());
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
  const auto ending = lower_case(path.extension().string());
  std::error_code too_long;
  const bool is_file = fs::is_regular_file(path, too_long) ||
                       (text.find(',') == std::string::npos && (path.has_extension() || path.has_parent_path()));
  if (text.starts_with('[') || !is_file) return recipe.list("labels");

  if (const auto shipped = data_dir() / "configs" / "labels" / path;
      !fs::exists(path, too_long) && fs::exists(shipped, too_long)) {
    path = shipped;
  }
  auto labels = ending == ".yaml" || ending == ".yml" ? read_names(path, recipe.keys()) : read_lines(path, blanks);
  if (labels.empty()) throw ConfigError("{} holds no labels", path.string());
  return labels;
}

}  // namespace fovea
