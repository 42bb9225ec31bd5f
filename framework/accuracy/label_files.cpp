// What the readers of folders of labels share.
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
