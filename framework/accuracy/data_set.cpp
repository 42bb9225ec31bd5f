#include "framework/accuracy/data_set.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "framework/accuracy/formats.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::accuracy {
namespace {

// The "n01440764" that a name starts with; empty if it has none.
std::string wordnet_id(const std::string& name) {
  const auto words = split(lower_case(name), " _-,");
  const bool has_one = !words.empty() && words[0].size() == 9 && words[0][0] == 'n' && to_integer(words[0].substr(1));
  return has_one ? words[0] : "";
}

}  // namespace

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
  if (settings.has("foreground") && !settings.has("masks"))
    throw ConfigError("{}: `foreground` needs `masks`", settings.origin("foreground"));
  if (settings.has("names") && (settings.has("coco") || settings.has("voc")))
    throw ConfigError("{}: {} labels have their own names; give the model's as `labels`", settings.origin("names"),
                      reader->first);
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
  const auto plain = fmt::to_string(fmt::join(split(lower_case(name), " _"), ""));
  return synonyms.contains(plain) ? synonyms.at(plain) : plain;
}

std::string loose_name(const std::string& name) {
  auto loose = fmt::to_string(fmt::join(split(plain_name(name), "-"), ""));
  if (const auto id = wordnet_id(name); loose.size() > id.size()) loose.erase(0, id.size());
  return plain_name(loose.substr(0, loose.find(',')));
}

void DataSet::keep_only(const std::vector<std::string>& classes) {
  std::vector<bool> kept(categories.size());
  const Lookup lookup(*this);
  for (const auto& name : classes) {
    const auto by_id = std::ranges::find(categories, name, &Category::id) - categories.begin();
    const auto index = lookup.named(name, 0).value_or(static_cast<int>(by_id));
    if (index == std::ssize(categories)) throw ConfigError("classes: the labels have no class '{}'", name);
    kept[index] = true;
  }
  for (size_t i = 0; i < kept.size(); ++i) categories[i].scored = kept[i];
  std::erase_if(annotations, [&](const Annotation& each) { return !kept[each.category]; });
}

Lookup::Lookup(const DataSet& truth) : truth_(truth), occurs_(truth.categories.size(), truth.foreground) {
  for (int i = 0; i < std::ssize(truth.pictures); ++i)
    pictures_.emplace(fs::path(truth.pictures[i].file).filename(), i);
  for (int i = 0; i < std::ssize(truth.categories); ++i) {
    const auto& name = truth.categories[i].name;
    categories_.emplace(loose_name(name), i);
    if (const auto id = wordnet_id(name); !id.empty()) categories_.emplace(id, i);
  }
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

std::optional<int> Lookup::named(const std::string& label, int class_id) const {
  const auto id = wordnet_id(label);
  const auto [first, end] = categories_.equal_range(categories_.contains(id) && !id.empty() ? id : loose_name(label));
  // The closest spelling wins. ImageNet has two cranes, which only their numbers tell apart.
  const auto rank = [&](const auto& entry) {
    const auto& name = truth_.categories[entry.second].name;
    const int nearness = truth_.kind == FindingKind::objects ? 0 : -std::abs(entry.second - class_id);
    return std::tuple(name == label, plain_name(name) == plain_name(label), nearness, bool{occurs_[entry.second]});
  };
  const auto best = std::ranges::max_element(first, end, {}, rank);
  return best != end ? std::optional(best->second) : std::nullopt;
}

std::optional<int> Lookup::category(const std::string& label, int class_id) const {
  if (truth_.numbered) return class_id;
  const auto found = named(label, class_id);
  return found || !truth_.foreground ? found : 0;
}

void Lookup::check_labels(const std::vector<std::string>& labels) const {
  if (truth_.numbered) return;
  auto lacking = occurs_;
  for (int id = 0; id < std::ssize(labels); ++id) {
    if (const auto index = named(labels[id], id)) lacking[*index] = false;
  }
  std::vector<std::string> unmatched;
  for (size_t i = 0; i < lacking.size(); ++i) {
    if (lacking[i]) unmatched.push_back(fmt::format("'{}'", truth_.categories[i].name));
  }
  if (unmatched.empty()) return;
  throw ConfigError(
      "the model has no label for {} of the categories ({}); give `labels` with the data set's names, "
      "or `classes` to score only some",
      unmatched.size(), fmt::join(std::span(unmatched).first(std::min<size_t>(unmatched.size(), 5)), ", "));
}

}  // namespace fovea::accuracy
