#include "postprocess/gallery.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "framework/image/still.hpp"
#include "framework/support/shared.hpp"
#include "postprocess/analyser.hpp"

namespace fovea {
namespace {

// Each with its name: that of its sub-folder, or else its own.
std::map<fs::path, std::string> pictures_in(const Settings& settings) {
  const fs::path folder = settings.text("gallery");
  if (!fs::is_directory(folder))
    throw ConfigError("{}: gallery: {} is not a folder", settings.origin("gallery"), folder.string());
  std::map<fs::path, std::string> pictures;
  for (const auto& file : list_files(folder, is_still)) pictures[file] = file.stem();
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (!entry.is_directory() || entry.path().filename().string().starts_with('.')) continue;
    for (const auto& file : list_files(entry, is_still)) pictures[file] = entry.path().filename();
  }
  if (pictures.empty())
    throw ConfigError("{}: gallery: {} holds no pictures", settings.origin("gallery"), folder.string());
  return pictures;
}

// The one object of a picture.
Object subject_of(const Image& picture, Analyser* finder, const ViewPlan& plan) {
  if (finder == nullptr) return {.box = Box::of(picture.geometry.stored), .score = 1};
  auto objects = finder->analyse(picture).objects;
  const auto is_wanted = [&](const Object& object) { return plan.wants(object); };
  if (std::ranges::any_of(objects, is_wanted)) std::erase_if(objects, std::not_fn(is_wanted));
  if (objects.empty()) throw Error("{} finds nothing in it", finder->model()->name());
  return *std::ranges::max_element(objects, {}, [](const Object& object) { return object.box.area(); });
}

}  // namespace

const Keys& gallery_keys() {
  static const Keys keys{
      {"gallery", Kind::path, "",
       "A folder of pictures, each named by its file or sub-folder, to match embeddings against"},
      {"gallery_finder", Kind::name_or_path, "",
       "A detector, whose largest object in each picture is embedded in its place"},
      {"likeness", Kind::number, "0.8", "The least cosine at which an object gets a name from the gallery", -1, 1},
  };
  return keys;
}

std::shared_ptr<const Gallery> Gallery::open(const Settings& settings) {
  for (const char* key : {"gallery_finder", "likeness"}) {
    if (settings.has(key) && !settings.has("gallery"))
      throw ConfigError("{}: `{}` needs `gallery`", settings.origin(key), key);
  }
  if (!settings.has("gallery")) return nullptr;
  static const Keys keys = model_keys() + view_keys() + gallery_keys();
  Settings own(keys);
  own.overlay(settings);
  auto identity = own.signature();
  for (const auto& [file, name] : pictures_in(settings)) {
    identity += fmt::format("{} {}\n", file.string(), fs::last_write_time(file).time_since_epoch().count());
  }
  return shared_by<const Gallery>(identity, own);
}

Gallery::Gallery(const Settings& settings) : least_likeness_(static_cast<float>(settings.number("likeness"))) {
  if (settings.has("landmarks") && !settings.has("gallery_finder")) {
    throw ConfigError("{}: with `landmarks`, a gallery needs a `gallery_finder` that finds them",
                      settings.origin("gallery"));
  }
  std::optional<Analyser> finder;
  if (settings.has("gallery_finder"))
    finder.emplace(Settings(analyser_keys(), {{"file", settings.text("gallery_finder")}}));
  Settings own(analyser_keys(), {{"objects", "all"}});
  for (const Key& key : model_keys() + view_keys()) {
    const bool applies =
        Settings(view_keys()).find_key(key.name) == nullptr || key.name == "landmarks" || key.name == "margin";
    if (applies && settings.has(key.name)) own.set(key.name, settings.text(key.name), settings.origin(key.name));
  }
  Analyser embedder(own);
  if (embedder.model()->family().finds() != FindingKind::embedding) {
    throw ConfigError("{}: a gallery needs a model of embeddings, but {} gives {}", settings.origin("gallery"),
                      embedder.model()->name(), kind_name(embedder.model()->family().finds()));
  }
  const ViewPlan plan(*embedder.model(), settings);
  for (const auto& [file, name] : pictures_in(settings)) {
    try {
      const Image picture = load_still(file);
      FrameResult result;
      result.objects.push_back(subject_of(picture, finder ? &*finder : nullptr, plan));
      embedder.analyse(std::make_shared<const Pyramid>(picture), result, Subject::still);
      Findings& found = result.objects[0].attached;
      if (found.embeddings.empty())
        throw Error("{}", found.skipped.empty() ? "it gives no embedding" : found.skipped[0].reason);
      entries_.push_back({name, std::move(found.embeddings[0].values)});
    } catch (const Error& error) {
      const std::string_view cause = error.what();
      throw ConfigError("{}: gallery: {}{}", settings.origin("gallery"),
                        cause.starts_with(file.string()) ? "" : file.string() + ": ", cause);
    }
  }
}

void Gallery::name(Findings& found) const {
  if (found.embeddings.empty()) return;
  for (const auto& [name, values] : entries_) {
    const float likeness =
        std::transform_reduce(values.begin(), values.end(), found.embeddings[0].values.begin(), 0.0F);
    if (likeness < least_likeness_ || (!found.name.empty() && likeness <= found.likeness)) continue;
    found.name = name;
    found.likeness = likeness;
  }
}

}  // namespace fovea
