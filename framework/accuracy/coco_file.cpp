// COCO's annotations and results.
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "framework/accuracy/formats.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::accuracy {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;

constexpr std::uintmax_t largest_json = 2'000'000'000;

template <typename Read>
auto read_json(const fs::path& path, const char* form, const Read& read) {
  const auto text = read_text(path, largest_json);
  try {
    simdjson::dom::parser parser;
    return read(parser.parse(text).value());
  } catch (const simdjson::simdjson_error& error) {
    const std::string_view message = error.what();
    throw ConfigError("{} is not a COCO {} file: {}", path.string(), form, message.substr(message.find(' ') + 1));
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", path.string(), error.what());
  }
}

// A member that is null counts as absent.
template <typename T = element>
std::optional<T> find(element record, const char* key) {
  const auto member = record.get_object().value()[key];
  if (member.error() != simdjson::SUCCESS || member.is_null()) return std::nullopt;
  if constexpr (std::is_same_v<T, element>) {
    return member.value_unsafe();
  } else {
    if (!member.is<T>()) throw ConfigError("\"{}\" cannot be {:.40}", key, simdjson::minify(member));
    return member.get<T>().value();
  }
}

template <typename T = element>
T need(element record, const char* key) {
  if (auto member = find<T>(record, key)) return *member;
  throw ConfigError("\"{}\" is missing from {:.80}", key, simdjson::minify(record));
}

std::vector<double> numbers(array list) {
  std::vector<double> values;
  values.reserve(list.size());
  for (const element value : list) values.push_back(value.get_double());
  return values;
}

// Some tools write 3 as 3.0.
std::string id_text(element id) {
  if (id.is_string()) return json_string(std::string(id.get_string().value()));
  return id.is_int64() ? std::to_string(id.get_int64().value()) : fmt::to_string(id.get_double().value());
}

int side(double pixels) {
  if (pixels < 0 || pixels > largest_side)
    throw ConfigError("a side of {} is not from 0 to {} pixels", pixels, largest_side);
  return static_cast<int>(pixels);
}

class Ids {
 public:
  template <typename Items>
  Ids(const Items& items, const char* key, const char* kind) : key_(key), kind_(kind) {
    for (const auto& item : items) {
      if (!indices_.emplace(item.id, indices_.size()).second) throw ConfigError("the id {} is used twice", item.id);
    }
  }

  [[nodiscard]] int index(element record) const {
    const auto id = id_text(need(record, key_));
    const auto found = indices_.find(id);
    if (found == indices_.end()) throw ConfigError("{} {} is not among the ground truth's {}", key_, id, kind_);
    return found->second;
  }

 private:
  const char* key_;
  const char* kind_;
  std::unordered_map<std::string, int> indices_;
};

Rle read_rle(element mask) {
  const auto sides = numbers(need<array>(mask, "size"));
  if (sides.size() != 2) throw ConfigError("the size of a mask must be its height and width");
  Rle rle{{side(sides[1]), side(sides[0])}};
  const element counts = need(mask, "counts");
  if (counts.is_string()) {
    rle.runs = parse_runs(counts.get_string());
  } else {
    for (const element run : counts.get_array())
      rle.runs.push_back(static_cast<std::uint32_t>(std::clamp<double>(run.get_double(), 0, UINT32_MAX)));
  }
  if (std::accumulate(rle.runs.begin(), rle.runs.end(), std::int64_t{0}) !=
      std::int64_t{rle.size.width} * rle.size.height) {
    throw ConfigError("the counts of a mask do not add up to its {}x{} pixels", rle.size.width, rle.size.height);
  }
  return rle;
}

class ObjectReader {
 public:
  explicit ObjectReader(const DataSet& truth)
      : pictures_(truth.pictures, "image_id", "images"), categories_(truth.categories, "category_id", "categories") {}

  [[nodiscard]] Annotation read(element record) const try {
    Annotation object{pictures_.index(record), categories_.index(record)};
    if (const auto mask = find(record, "segmentation"); mask && mask->is_object()) {
      object.mask = read_rle(*mask);
    } else if (mask) {
      for (const element polygon : mask->get_array()) object.polygons.push_back(numbers(polygon.get_array()));
      std::erase(object.polygons, std::vector<double>());
    }
    if (object.mask && !find(record, "bbox")) {
      object.area = static_cast<double>(object.mask->area());
      return object;
    }
    const auto box = numbers(need<array>(record, "bbox"));
    if (box.size() != object.box.size()) throw ConfigError("a bbox has {} numbers, not 4", box.size());
    std::ranges::copy(box, object.box.begin());
    object.area = box[2] * box[3];
    return object;
  } catch (const simdjson::simdjson_error&) {
    throw ConfigError("an id, `bbox` or `segmentation` is of the wrong type in {:.160}", simdjson::minify(record));
  }

 private:
  Ids pictures_;
  Ids categories_;
};

// As pycocotools has them, since that decides between equal scores.
template <typename Item>
void sort_by_id(std::vector<Item>& items) {
  std::ranges::sort(items, {}, [](const Item& item) {
    return std::pair<size_t, const std::string&>(item.id.starts_with('"') ? 0 : item.id.size(), item.id);
  });
}

}  // namespace

DataSet read_coco(const Settings& settings) {
  return read_json(settings.text("coco"), "annotation", [](element file) {
    DataSet truth;
    const auto text = [](element record, const char* key) {
      return std::string(find<std::string_view>(record, key).value_or(""));
    };
    for (const element image : need<array>(file, "images")) {
      truth.pictures.push_back(
          {id_text(need(image, "id")),
           text(image, "file_name"),
           {side(find<double>(image, "width").value_or(0)), side(find<double>(image, "height").value_or(0))}});
    }
    for (const element category : need<array>(file, "categories"))
      truth.categories.push_back({id_text(need(category, "id")), text(category, "name")});
    for (auto& picture : truth.pictures) std::ranges::replace(picture.file, '\\', '/');
    sort_by_id(truth.pictures);
    sort_by_id(truth.categories);
    const ObjectReader reader(truth);
    for (const element record : need<array>(file, "annotations")) {
      auto& object = truth.annotations.emplace_back(reader.read(record));
      object.area = find<double>(record, "area").value_or(object.area);
      const auto crowd = find(record, "iscrowd");
      object.crowd = crowd && (crowd->is_bool() ? crowd->get_bool().value() : need<double>(record, "iscrowd") != 0);
    }
    return truth;
  });
}

CocoResults read_coco_results(const fs::path& path, const DataSet& truth) {
  return read_json(path, "results", [&](element file) {
    const ObjectReader reader(truth);
    CocoResults results;
    for (const element record : file.get_array()) {
      auto& object = results.objects.emplace_back(reader.read(record));
      object.score = need<double>(record, "score");
      results.has_boxes = results.has_boxes && find(record, "bbox");
      results.has_masks = results.has_masks && object.has_mask();
    }
    results.has_masks = results.has_masks && !results.objects.empty();
    if (!results.has_boxes && !results.has_masks)
      throw ConfigError("some results lack a bbox, and others a segmentation");
    return results;
  });
}

}  // namespace fovea::accuracy
