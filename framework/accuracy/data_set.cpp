#include "framework/accuracy/data_set.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "framework/accuracy/formats.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::accuracy {

Box Annotation::corners() const {
  return Affine{box[2], 0, box[0], 0, box[3], box[1]}({0, 0, 1, 1});
}

std::string DataSet::name_of(int category) const {
  if (category < 0) return "another class";
  const bool named = category < std::ssize(categories) && !categories[category].name.empty();
  return named ? categories[category].name : fmt::format("class {}", category);
}

void DataSet::number_as(const Recipe& recipe, int classes) {
  const int count = recipe.first_class + classes;
  if (kind == FindingKind::classes && std::ssize(categories) > count) {
    throw ConfigError("the labels have the class {}, but the model's last is {}; give the data set's `names`",
                      categories.size() - 1, count - 1);
  }
  categories.clear();
  for (int id = 0; id < count; ++id) categories.push_back({std::to_string(id), recipe.label(id)});
}

const Keys& data_set_keys() {
  static const Keys keys{
      {"coco", Kind::path, "", "True objects, in COCO's JSON"},
      {"voc", Kind::path, "", "True objects: a folder of Pascal VOC's XML files"},
      {"yolo", Kind::path, "", "True objects: a folder of YOLO's text files"},
      {"class_list", Kind::path, "", "True classes: a file with a picture's name and its class on each line"},
      {"masks", Kind::path, "", "True class maps: a folder of indexed or grey PNG files"},
      {"images", Kind::path, "", "The folder that holds the pictures"},
      {"names", Kind::list_or_file, "", "The names of the data set's class numbers, or a file that holds them"},
      {"foreground", Kind::text, "", "With masks: the class that every value but 0 stands for"},
  };
  return keys;
}

std::optional<DataSet> read_data_set(const Settings& settings) {
  using Reader = DataSet (*)(const Settings&);
  static const std::map<std::string, Reader> readers{{"coco", read_coco},
                                                     {"voc", read_voc},
                                                     {"yolo", read_yolo},
                                                     {"class_list", read_class_list},
                                                     {"masks", read_masks}};
  const auto given = [&](const auto& reader) { return settings.has(reader.first); };
  if (std::ranges::count_if(readers, given) > 1)
    throw ConfigError("give only one of coco, voc, yolo, class-list and masks");
  const auto reader = std::ranges::find_if(readers, given);
  if (reader == readers.end()) return std::nullopt;
  if (settings.has("images") && !fs::is_directory(settings.text("images"))) {
    throw ConfigError("{}: {} is not a folder", settings.origin("images"), settings.text("images"));
  }
  DataSet truth = reader->second(settings);
  if (settings.has("images")) truth.folder = settings.text("images");
  if (truth.pictures.empty()) throw ConfigError("{} labels no pictures", settings.text(reader->first));
  return truth;
}

std::string plain_name(const std::string& name) {
  // Pascal VOC's names for four of COCO's classes.
  static const std::map<std::string, std::string> synonyms{
      {"aeroplane", "airplane"}, {"motorbike", "motorcycle"}, {"sofa", "couch"}, {"tvmonitor", "tv"}};
  auto words = split(lower_case(name), " _-");
  const bool from_wordnet =
      words.size() > 1 && words[0].size() == 9 && words[0][0] == 'n' && to_integer(words[0].substr(1));
  if (from_wordnet) words.erase(words.begin());
  auto plain = fmt::to_string(fmt::join(words, ""));
  plain = plain.substr(0, plain.find(','));
  return synonyms.contains(plain) ? synonyms.at(plain) : plain;
}

Lookup::Lookup(const DataSet& truth) : truth_(truth), occurs_(truth.categories.size(), truth.foreground) {
  for (int i = 0; i < std::ssize(truth.pictures); ++i)
    pictures_.emplace(fs::path(truth.pictures[i].file).filename(), i);
  for (int i = 0; i < std::ssize(truth.categories); ++i) categories_.emplace(plain_name(truth.categories[i].name), i);
  for (const auto& annotation : truth.annotations) occurs_[annotation.category] = true;
  if (truth.foreground) occurs_[0] = false;
}

int Lookup::picture(const std::string& file) const {
  const auto [first, end] = pictures_.equal_range(fs::path(file).filename());
  for (auto same = first; same != end; ++same) {
    const bool alone = same == first && std::next(same) == end;
    if (alone || fs::path(truth_.pictures[same->second].file).lexically_normal() == fs::path(file).lexically_normal())
      return same->second;
  }
  throw ConfigError("{} is not among the ground truth's pictures", file);
}

std::optional<int> Lookup::category(const std::string& label, int class_id) const {
  if (truth_.numbered) return class_id;
  // Of several categories with one name, the one of the same number wins, or else one that occurs.
  const auto [first, end] = categories_.equal_range(plain_name(label));
  const auto rank = [&](const auto& entry) {
    return std::pair(truth_.kind != FindingKind::objects && entry.second == class_id, bool{occurs_[entry.second]});
  };
  const auto best = std::ranges::max_element(first, end, {}, rank);
  if (best != end) return best->second;
  return truth_.foreground ? std::optional(0) : std::nullopt;
}

void Lookup::check_labels(const std::vector<std::string>& labels) const {
  std::set<std::string> known;
  for (const auto& label : labels) known.insert(plain_name(label));
  std::vector<std::string> unmatched;
  for (size_t i = 0; i < occurs_.size() && !truth_.numbered; ++i) {
    const auto& name = truth_.categories[i].name;
    if (occurs_[i] && !known.contains(plain_name(name))) unmatched.push_back(fmt::format("'{}'", name));
  }
  if (unmatched.empty()) return;
  throw ConfigError("the model has no label for {} of the categories ({}); give `labels` with the data set's names",
                    unmatched.size(),
                    fmt::join(std::span(unmatched).first(std::min<size_t>(unmatched.size(), 5)), ", "));
}

}  // namespace fovea::accuracy
