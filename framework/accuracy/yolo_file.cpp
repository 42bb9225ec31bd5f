// YOLO's text labels: one file a picture, and none for a picture with nothing in it. A line has a class number and
// then, as fractions of the picture, centre and size or the corners of a polygon.
#include <algorithm>
#include "framework/config/yaml.hpp"

#include "framework/accuracy/formats.hpp"
#include "framework/accuracy/masks.hpp"
#include "framework/image/still.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::accuracy {
namespace {

constexpr std::uintmax_t largest_yolo_file = 100'000'000;
constexpr double farthest = 1.5;  // boxes may stick out of the picture; a pixel's number is far larger

// Labelling tools put the names beside the labels; Ultralytics puts them up to two folders above.
Settings with_names(Settings settings) {
  fs::path folder = fs::absolute(fs::path(settings.text("yolo")) / "").lexically_normal().parent_path();
  for (int level = 0; level < 3 && !settings.has("names"); ++level, folder = folder.parent_path()) {
    for (const char* name : {"obj.names", "classes.txt", "dataset.yaml", "data.yaml"}) {
      if (fs::is_regular_file(folder / name)) settings.set("names", (folder / name).string(), name);
    }
  }
  if (!settings.has("names"))
    throw ConfigError("YOLO labels hold only class numbers; give `names`, such as their data.yaml");
  return settings;
}

// How many numbers follow each box in a data set of poses, which only its data.yaml tells from polygons.
size_t point_numbers(const fs::path& names) {
  if (!is_yaml(names)) return 0;
  const YamlFile file(names);
  Settings found(recipe_keys());
  for (const auto& member : file.members(file.root())) {
    if (member.key == "kpt_shape") file.read({"keypoint_shape", member.place, member.value}, found);
  }
  return Recipe(found).keypoint_fields();
}

// A README.txt or classes.txt may stand among the labels.
bool holds_labels(const fs::path& path) {
  const auto words = split(read_file(path, largest_yolo_file).substr(0, 200), " \t,;\r\n");
  return words.size() >= 5 && to_number(words[1]) && to_number(words[4]);
}

Annotation read_object(std::vector<double> numbers, Size size, size_t classes, size_t points) {
  if (points > 0 && numbers.size() != 5 + points) {
    throw ConfigError("expected a class, a box, and the {} numbers of `kpt_shape`", points);
  }
  numbers.resize(numbers.size() - points);
  if (numbers.size() < 5 || numbers.size() % 2 == 0) throw ConfigError("expected a class, and then a box or a polygon");
  if (numbers[0] < 0 || numbers[0] >= static_cast<double>(classes) || numbers[0] != std::floor(numbers[0])) {
    throw ConfigError("the class {} is not among the {} names", numbers[0], classes);
  }
  Annotation object{.category = static_cast<int>(numbers[0])};
  numbers.erase(numbers.begin());
  std::array<std::vector<double>, 2> axes;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (std::abs(numbers[i]) > farthest) throw ConfigError("{} is not a fraction of the picture", numbers[i]);
    axes[i % 2].push_back(numbers[i] *= i % 2 == 0 ? size.width : size.height);
  }
  if (numbers.size() == 4) {
    if (numbers[2] < 0 || numbers[3] < 0) throw ConfigError("a box has a negative width or height");
    object.box = {numbers[0] - (numbers[2] / 2), numbers[1] - (numbers[3] / 2), numbers[2], numbers[3]};
    object.area = numbers[2] * numbers[3];
    return object;
  }
  const auto [left, right] = std::ranges::minmax(axes[0]);
  const auto [top, bottom] = std::ranges::minmax(axes[1]);
  object.box = {left, top, right - left, bottom - top};
  object.mask = draw_polygons({numbers}, size);
  object.area = static_cast<double>(object.mask->area());
  return object;
}

}  // namespace

DataSet read_yolo(const Settings& settings) {
  if (is_yaml(settings.text("yolo"))) {
    throw ConfigError("`yolo` takes the folder of one split's text files; give {} as `names`", settings.text("yolo"));
  }
  if (!settings.has("images")) throw ConfigError("YOLO labels hold no sizes; give `images` too");
  auto labels = files_by_stem(settings.text("yolo"), ".txt");
  if (labels.empty()) throw ConfigError("{} holds no .txt files", settings.text("yolo"));
  const Settings named = with_names(settings);
  DataSet truth{.categories = named_categories(named)};
  const size_t points = point_numbers(named.text("names"));
  for (const auto& [stem, still] : files_by_stem(settings.text("images"))) {
    Picture picture{json_string(stem), still.lexically_relative(settings.text("images"))};
    if (const auto file = labels.extract(stem)) {
      picture.size = load_still(still).geometry.stored;
      for (const auto& [number, line] : read_lines(file.mapped(), largest_yolo_file)) {
        try {
          truth.annotations.push_back(read_object(read_numbers(line), picture.size, truth.categories.size(), points));
        } catch (const ConfigError& error) {
          throw ConfigError("{}:{}: {}", file.mapped().string(), number, error.what());
        }
        truth.annotations.back().picture = static_cast<int>(truth.pictures.size());
      }
    }
    truth.pictures.push_back(std::move(picture));
  }
  std::erase_if(labels, [](const auto& entry) { return !holds_labels(entry.second); });
  if (!labels.empty())
    throw ConfigError("{} has no picture in {}", labels.begin()->second.string(), settings.text("images"));
  return truth;
}

}  // namespace fovea::accuracy
