// What the readers of labels share.
#include <algorithm>

#include "framework/accuracy/formats.hpp"
#include "framework/image/still.hpp"
#include "framework/model/labels.hpp"
#include "framework/model/recipe.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::accuracy {

std::vector<Category> named_categories(const Settings& settings) {
  Settings recipe(recipe_keys());
  if (settings.has("names")) recipe.set("labels", settings.text("names"), settings.origin("names"));
  std::vector<Category> categories;
  for (auto& name : read_labels(recipe, BlankLines::refuse))
    categories.push_back({std::to_string(categories.size()), std::move(name)});
  return categories;
}

std::vector<double> read_numbers(std::string_view row) {
  row = row.substr(0, row.find_last_not_of(",; \t") + 1);
  const auto after_first = trim(row.substr(std::min(row.find_first_of(", \t"), row.size())));
  std::string_view separators = after_first.starts_with(',') ? "," : " \t";
  if (row.contains(';')) separators = ";";
  const auto cells = split(row, separators);
  const bool has_gap =
      separators.size() == 1 ? std::ranges::count(row, separators[0]) >= std::ssize(cells) : row.contains("\t\t");
  if (has_gap) throw ConfigError("a column is empty");
  std::vector<double> numbers;
  for (const auto& cell : cells) {
    if (std::ranges::count(cell, '"') == 1)
      throw ConfigError("a column in quotes holds a separator; write numbers as 1200.5");
    auto plain = cell;
    std::erase(plain, '"');
    std::ranges::replace(plain, ',', '.');
    const auto number = to_number(plain);
    if (!number) throw ConfigError("'{:.40}' is not a number", cell);
    numbers.push_back(*number);
  }
  return numbers;
}

std::map<std::string, fs::path> files_by_stem(const fs::path& folder, std::string_view ending) {
  if (!fs::is_directory(folder)) throw ConfigError("{} is not a folder", folder.string());
  std::map<std::string, fs::path> files;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() &&
               (ending.empty() ? is_still(path) : lower_case(path.extension().string()) == ending)) {
      const auto [other, added] = files.emplace(path.lexically_relative(folder).replace_extension(), path);
      if (!added) throw ConfigError("{} and {} have the same name; remove one", other->second.string(), path.string());
    }
  }
  return files;
}

}  // namespace fovea::accuracy
