#include "framework/accuracy/coco.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::coco {
namespace {

using nlohmann::json;

constexpr std::uintmax_t largest_file = 2'000'000'000;

template <typename Read>
auto read_json(const fs::path& path, const char* form, const Read& read) {
  const auto text = read_file(path, largest_file);
  try {
    return read(json::parse(text));
  } catch (const json::exception& error) {
    const std::string_view message = error.what();
    throw ConfigError("{} is not a COCO {} file: {}", path.string(), form, message.substr(message.find(']') + 2));
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", path.string(), error.what());
  }
}

std::map<Id, std::string> read_names(const json& records, const char* key) {
  std::map<Id, std::string> names;
  for (const auto& record : records) {
    const Id id = record.at("id");
    if (!names.emplace(id, record.value(key, "")).second) throw ConfigError("the id {} is used twice", id);
  }
  return names;
}

Annotation read_box(const json& record, const GroundTruth& truth) {
  Annotation annotation{record.at("image_id"), record.at("category_id"), record.at("bbox")};
  annotation.area = annotation.box[2] * annotation.box[3];
  if (!truth.images.contains(annotation.image)) {
    throw ConfigError("image_id {} is not among the ground truth's images", annotation.image);
  }
  if (!truth.categories.contains(annotation.category)) {
    throw ConfigError("category_id {} is not among the ground truth's categories", annotation.category);
  }
  return annotation;
}

std::string plain_name(const std::string& name) {
  return fmt::to_string(fmt::join(split(lower_case(name), " _-"), ""));
}

}  // namespace

GroundTruth read_ground_truth(const fs::path& path) {
  return read_json(path, "annotation", [](const json& file) {
    GroundTruth truth{read_names(file.at("images"), "file_name"), read_names(file.at("categories"), "name")};
    for (const auto& record : file.at("annotations")) {
      auto annotation = read_box(record, truth);
      annotation.area = record.value("area", annotation.area);
      annotation.crowd = record.value("iscrowd", 0) != 0;
      truth.annotations.push_back(annotation);
    }
    return truth;
  });
}

std::vector<Annotation> read_results(const fs::path& path, const GroundTruth& truth) {
  return read_json(path, "results", [&](const json& file) {
    std::vector<Annotation> results;
    for (const auto& record : file.get_ref<const json::array_t&>()) {
      results.push_back(read_box(record, truth));
      results.back().score = record.at("score");
    }
    return results;
  });
}

void write_results(const fs::path& path, const std::vector<Annotation>& results) {
  write_file(path, [&](std::ostream& file) {
    const char* separator = "";
    file << '[';
    for (const auto& result : results) {
      file << fmt::format(R"({}{{"image_id":{},"category_id":{},"bbox":{},"score":{}}})", separator, result.image,
                          result.category, result.box, result.score);
      separator = ",\n";
    }
    file << "]\n";
  });
}

std::map<std::string, Id> match_categories(const GroundTruth& truth, const std::vector<std::string>& labels) {
  std::set<Id> unmatched;
  for (const auto& annotation : truth.annotations) unmatched.insert(annotation.category);
  // Of two categories with one name, the one that has annotations wins.
  std::map<std::string, Id> by_name;
  for (const auto& [id, name] : truth.categories) {
    if (unmatched.contains(id) || !by_name.contains(plain_name(name))) by_name[plain_name(name)] = id;
  }
  std::map<std::string, Id> categories;
  for (const auto& label : labels) {
    if (const auto found = by_name.find(plain_name(label)); found != by_name.end()) {
      categories[label] = found->second;
      unmatched.erase(found->second);
    }
  }
  if (unmatched.empty()) return categories;
  std::vector<std::string> names;
  names.reserve(unmatched.size());
  for (const Id id : unmatched) names.push_back(fmt::format("'{}'", truth.categories.at(id)));
  throw ConfigError("the model has no label for {} of the categories ({}); give `labels` with the data set's names",
                    names.size(), fmt::join(std::span(names).first(std::min<size_t>(names.size(), 5)), ", "));
}

}  // namespace fovea::coco
