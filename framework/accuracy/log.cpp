#include "framework/accuracy/log.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "framework/accuracy/formats.hpp"
#include "framework/accuracy/mot_file.hpp"
#include "framework/image/indexed_png.hpp"
#include "framework/image/still.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::accuracy {
namespace {

// What all logs check and look up.
class StillsLog : public Log {
 public:
  StillsLog(FindingKind kind, const DataSet* truth) : kind_(kind), truth_(truth) {
    if (truth != nullptr) lookup_.emplace(*truth);
  }

  void add(const FrameResult& result) final {
    // One that could not be read counts as one in which nothing was found.
    if (result.frame == no_frame && !result.file.empty()) {
      ++written_;
      expected_ = result.file_count;
      return;
    }
    if (result.file.empty()) throw ConfigError("accuracy logs need the names of stills; read a folder with foveasrc");
    const bool fits =
        kind_ == FindingKind::objects
            ? result.classes.empty() && result.maps.empty() && result.texts.empty() && result.embeddings.empty()
            : result.objects.empty() && result.maps.size() == (kind_ == FindingKind::map ? 1 : 0);
    if (!fits)
      throw ConfigError(
          "a log holds one model's results: objects in a .json file, classes in a .txt file, or maps in a folder");
    const Picture* picture = lookup_ ? &truth_->pictures[lookup_->picture(result.file)] : nullptr;
    if (picture != nullptr && picture->size.width > 0 && picture->size != result.size) {
      throw ConfigError("{} is {}x{} when upright, but its labels are for {}x{}", result.file, result.size.width,
                        result.size.height, picture->size.width, picture->size.height);
    }
    if (lookup_ && result.labels && expected_ == 0) lookup_->check_labels(*result.labels);
    expected_ = result.file_count;
    write(result, picture);
    ++written_;
  }

  void finish() final {
    if (written_ == 0 || written_ < expected_) {
      throw Error("the stream ended after {} of its pictures, so the log is not whole", written_);
    }
    commit();
  }

 protected:
  virtual void commit() {}
  // `picture` is null without a ground truth.
  virtual void write(const FrameResult& result, const Picture* picture) = 0;

  [[nodiscard]] std::optional<int> category(const std::string& label, int class_id) {
    if (!lookup_) return class_id;
    const auto [entry, added] = known_.try_emplace({class_id, label});
    if (added) entry->second = lookup_->category(label, class_id);
    return entry->second;
  }

  // Two pictures must not pass for one.
  void claim(const std::string& id, const std::string& file) {
    if (!claimed_.insert(id).second) throw ConfigError("{} would be logged as {}, which another picture is", file, id);
  }

  // Labels that are no category are left out, but if none is one, the names differ.
  void check_matches() const {
    if (known_.empty() || std::ranges::any_of(known_, [](const auto& entry) { return entry.second.has_value(); }))
      return;
    throw ConfigError("no label that was found, such as '{}', is a category of the ground truth",
                      known_.begin()->first.second);
  }

  [[nodiscard]] const DataSet* truth() const { return truth_; }

 private:
  FindingKind kind_;
  const DataSet* truth_;
  std::optional<Lookup> lookup_;
  std::map<std::pair<int, std::string>, std::optional<int>> known_;
  std::set<std::string> claimed_;
  std::int64_t expected_ = 0;
  std::int64_t written_ = 0;
};

class CocoLog final : public StillsLog {
 public:
  CocoLog(const fs::path& path, const DataSet* truth)
      : StillsLog(FindingKind::objects, truth), file_(replaceable(path, is_log)) {
    file_.out() << '[';
    if (truth != nullptr) return;
    Settings names(data_set_keys());
    names.set("names", (data_dir() / "configs" / "labels" / "coco90.txt").string(), "COCO");
    for (const Category& category : named_categories(names))
      coco_ids_[loose_name(category.name)] = std::to_string(std::stoi(category.id) + 1);
  }

  void commit() override {
    check_matches();
    file_.out() << "]\n";
    file_.commit();
  }

 private:
  // Lists of annotations and of captions have an image_id too.
  static bool is_log(const std::string& start) {
    return trim(start) == "[]" || (start.starts_with(R"([{"image_id":)") && start.contains(R"(],"score":)"));
  }

  static std::string number_in(const std::string& file) {
    const auto stem = fs::path(file).stem().string();
    const auto digits = stem.substr(stem.find_last_not_of("0123456789") + 1);
    if (digits.empty()) throw ConfigError("{} does not end in a number to be its id; give the ground truth", file);
    return digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
  }

  // Empty for a label that is left out.
  std::string category_id(const Object& object) {
    if (truth() != nullptr) {
      const auto index = category(object.label, object.class_id);
      return index ? truth()->categories[*index].id : "";
    }
    const auto found = coco_ids_.find(loose_name(object.label));
    if (found == coco_ids_.end())
      throw ConfigError("'{}' is not one of COCO's categories; give the ground truth", object.label);
    return found->second;
  }

  void write(const FrameResult& result, const Picture* picture) override {
    const auto image_id = picture != nullptr ? picture->id : number_in(result.file);
    claim(image_id, result.file);
    for (const auto& object : result.objects) {
      const auto id = category_id(object);
      if (id.empty()) continue;
      const Box& box = object.box;
      auto record = fmt::format(R"({}{{"image_id":{},"category_id":{},"bbox":[{},{},{},{}],"score":{})",
                                std::exchange(separator_, ",\n"), image_id, id, box.left, box.top, box.width(),
                                box.height(), object.score);
      std::vector<float> points;
      for (const auto& [x, y, score] : object.points) points.insert(points.end(), {x, y, score});
      if (!points.empty()) record += fmt::format(R"(,"keypoints":[{}])", fmt::join(points, ","));
      if (const auto& mask = object.mask) record += R"(,"segmentation":)" + rle_json(draw_runs(*mask, result.size));
      file_.out() << record << '}';
    }
  }

  PendingFile file_;
  std::map<std::string, std::string> coco_ids_;  // by loose name
  const char* separator_ = "";
};

class ClassLog final : public StillsLog {
 public:
  ClassLog(const fs::path& path, const DataSet* truth)
      : StillsLog(FindingKind::classes, truth), file_(replaceable(path, is_log)) {}

  void commit() override {
    check_matches();
    file_.commit();
  }

 private:
  // A ground truth looks the same, but has one number a line.
  static bool is_log(const std::string& start) {
    const auto words = split(start.substr(0, start.find('\n')), " ");
    return words.size() > 2 && is_still_name(words) && to_integer(words.back()) && to_integer(words[words.size() - 2]);
  }

  static bool is_still_name(const std::vector<std::string>& words) {
    return std::ranges::any_of(words, [](const std::string& word) { return is_still(word); });
  }

  void write(const FrameResult& result, const Picture* picture) override {
    const auto& name = picture != nullptr ? picture->file : result.file;
    if (name.find_first_of("\r\n") != std::string::npos)
      throw ConfigError("a picture's name has a line break; rename it");
    claim(name, result.file);
    std::vector<int> ids;
    ids.reserve(result.classes.size());
    for (const auto& each : result.classes) ids.push_back(category(each.label, each.class_id).value_or(-1));
    ids.resize(std::max<size_t>(ids.size(), 2), -1);
    file_.out() << fmt::format("{} {}\n", name, fmt::join(ids, " "));
  }

  PendingFile file_;
};

class MapLog final : public StillsLog {
 public:
  MapLog(fs::path folder, const DataSet* truth) : StillsLog(FindingKind::map, truth), folder_(std::move(folder)) {
    if (fs::exists(folder_) && !fs::is_directory(folder_)) throw ConfigError("{} is not a folder", folder_.string());
  }

 private:
  void write(const FrameResult& result, const Picture* picture) override {
    const auto name =
        fs::path(picture != nullptr ? picture->file : result.file).replace_extension(".png").lexically_normal();
    if (name.is_absolute() || *name.begin() == "..")
      throw ConfigError("{} lies outside the folder of pictures", result.file);
    claim(name, result.file);
    const ClassMap& map = result.maps[0];
    std::array<std::uint8_t, 256> ids{};
    for (int id = 0; std::cmp_less(id, no_class); ++id) ids[id] = category(map.label(id), id).value_or(no_class);
    ids[no_class] = truth() != nullptr && truth()->foreground ? 0 : no_class;
    IndexedPicture drawn{result.size, draw_pixels(map, result.size)};
    for (auto& pixel : drawn.pixels) pixel = ids[pixel];
    write_file(replaceable(folder_ / name, is_own_png), [&](std::ostream& file) { file << encode_indexed_png(drawn); });
  }

  fs::path folder_;
};

class TrackLog final : public Log {
 public:
  explicit TrackLog(const fs::path& path) : file_(replaceable(path, is_mot_log)) {}

  void add(const FrameResult& result) override {
    if (result.frame != no_frame && result.run.empty())
      throw ConfigError("MOTChallenge rows need tracks; put foveatrack before the sink");
    for (const Object& object : result.objects) {
      if (object.track != 0) file_.out() << mot_line(result.frame + 1, object.track, object.box, object.score);
    }
  }

  void finish() override { file_.commit(); }

 private:
  PendingFile file_;
};

}  // namespace

std::unique_ptr<Log> Log::open(FindingKind kind, const fs::path& path, const DataSet* truth) {
  if (kind == FindingKind::objects) return std::make_unique<CocoLog>(path, truth);
  if (kind == FindingKind::classes) return std::make_unique<ClassLog>(path, truth);
  return std::make_unique<MapLog>(path, truth);
}

std::unique_ptr<Log> Log::open_tracks(const fs::path& path) {
  return std::make_unique<TrackLog>(path);
}

}  // namespace fovea::accuracy
