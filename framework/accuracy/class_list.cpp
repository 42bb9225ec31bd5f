// The labels of classifiers and of parsing models.
#include <algorithm>
#include <climits>
#include <set>
#include <utility>

#include "framework/accuracy/formats.hpp"
#include "framework/image/still.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::accuracy {
namespace {

constexpr std::uintmax_t largest_list = 1'000'000'000;
constexpr int most_classes = 1'000'000;
constexpr std::string_view separators = " \t,;";

std::string unquoted(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t,;\"");
  return std::string(first == std::string::npos ? ""
                                                : text.substr(first, text.find_last_not_of(" \t,;\"") + 1 - first));
}

// Numbered by name, so that a log's numbers do not depend on the order of the lines.
std::vector<Category> sorted_categories(const std::vector<ListedPicture>& listed) {
  std::map<std::string, std::string> names;
  for (const auto& line : listed) names.emplace(plain_name(line.rest), line.rest);
  std::vector<Category> categories;
  categories.reserve(names.size());
  for (const auto& [plain, name] : names) categories.push_back({std::to_string(categories.size()), name});
  return categories;
}

void number_up_to(int last, DataSet& truth) {
  for (auto id = std::ssize(truth.categories); id <= last; ++id) truth.categories.push_back({std::to_string(id)});
}

}  // namespace

// A name may hold separators, so it ends where a still's ending is followed by one.
std::vector<ListedPicture> read_picture_list(const fs::path& path) {
  std::vector<ListedPicture> listed;
  bool first = true;
  for (const auto& [number, line] : read_lines(path, largest_list)) {
    if (unquoted(line).empty()) continue;
    size_t end = 0;
    const auto name = [&] { return unquoted(std::string_view(line).substr(0, end)); };
    do {
      end = std::min(line.find_first_of(separators, line.find('.', end)), line.size());
    } while (end < line.size() && end < PATH_MAX && !is_still(name()));
    const auto place = fmt::format("{}:{}", path.string(), number);
    const bool is_header = std::exchange(first, false) && !line.contains('.');
    if (const auto columns = split(line, "\t,;").size(); is_header && columns > 2) {
      throw ConfigError("{}: there are {} columns; keep only the picture's name and its class", place, columns);
    }
    if (is_header) continue;
    if (!is_still(name())) throw ConfigError("{}: expected the name of a still, and then its class", place);
    auto file = name();
    std::ranges::replace(file, '\\', '/');
    listed.push_back({place, file, unquoted(std::string_view(line).substr(end))});
  }
  return listed;
}

DataSet read_class_list(const Settings& settings) {
  const fs::path path = settings.text("class_list");
  const auto listed = read_picture_list(path);
  DataSet truth{FindingKind::classes, fs::absolute(path).parent_path(), {}, named_categories(settings)};
  const bool has_names = !truth.categories.empty();
  const auto is_number = [](const ListedPicture& line) { return to_integer(line.rest).has_value(); };
  const bool by_number = 2 * std::ranges::count_if(listed, is_number) > std::ssize(listed);
  truth.numbered = by_number && !has_names;
  if (!by_number && !has_names) truth.categories = sorted_categories(listed);
  const DataSet names = truth;
  const Lookup lookup(names);
  std::set<std::string> files;
  for (const auto& [place, file, rest] : listed) {
    if (rest.empty()) throw ConfigError("{}: {} has no class", place, file);
    if (!files.insert(file).second) throw ConfigError("{}: {} is listed twice", place, file);
    const int category = (by_number ? to_integer(rest) : lookup.named(rest, 0)).value_or(-1);
    if (category < 0 || category >= (truth.numbered ? most_classes : std::ssize(truth.categories))) {
      throw ConfigError("{}: the class '{}' is not {}", place, rest,
                        truth.numbered ? "a number from 0 on, as on the other lines" : "among the data set's");
    }
    number_up_to(category, truth);
    truth.annotations.push_back({static_cast<int>(truth.pictures.size()), category});
    truth.pictures.push_back({json_string(file), file});
  }
  return truth;
}

DataSet read_masks(const Settings& settings) {
  DataSet truth{FindingKind::map, {}, {}, named_categories(settings)};
  truth.foreground = settings.has("foreground");
  if (truth.foreground) truth.categories = {{"0", "background"}, {"1", settings.text("foreground")}};
  truth.numbered = truth.categories.empty();
  if (truth.numbered) number_up_to(no_class - 1, truth);
  if (truth.categories.size() > no_class) throw ConfigError("a class map has at most {} classes", no_class);
  const auto stills =
      settings.has("images") ? files_by_stem(settings.text("images")) : std::map<std::string, fs::path>();
  for (const auto& [stem, map] : files_by_stem(settings.text("masks"), ".png")) {
    if (settings.has("images") && !stills.contains(stem)) {
      throw ConfigError("{} has no picture of its name in {}", map.string(), settings.text("images"));
    }
    const fs::path file =
        stills.empty() ? stem + ".png" : stills.at(stem).lexically_relative(settings.text("images")).string();
    truth.pictures.push_back({json_string(stem), file, {}, map});
  }
  return truth;
}

}  // namespace fovea::accuracy
