#include "framework/model/store.hpp"

#include <algorithm>

#include <fmt/ranges.h>
#include "framework/config/yaml.hpp"
#include "framework/model/archive.hpp"
#include "framework/model/hugging_face.hpp"
#include "framework/model/recipe.hpp"
#include "framework/support/download.hpp"
#include "framework/support/error.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

// A recipe that also says which file it is for and, if its authors publish that file, where.
struct KnownModel {
  explicit KnownModel(fs::path recipe_file) : path(std::move(recipe_file)), settings(keys()) {
    const YamlFile file(path);
    file.read_all(file.root(), settings);
  }

  static const Keys& keys() {
    static const Keys keys = recipe_keys() + Keys{{"file"}, {"base_url"}, {"sha256"}, {"labels_beside"}};
    return keys;
  }

  fs::path path;
  Settings settings;
};

std::vector<KnownModel> known_models() {
  std::vector<KnownModel> models;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(data_dir() / "configs" / "models", missing)) {
    models.emplace_back(entry.path());
  }
  return models;
}

fs::path find_on_model_path(const std::string& file_name) {
  for (const auto& folder : search_path("FOVEA_MODEL_PATH")) {
    if (fs::is_regular_file(folder / file_name)) return folder / file_name;
  }
  return {};
}

fs::path fetch(const Settings& known) {
  const auto& name = known.text("file");
  if (auto found = find_on_model_path(name); !found.empty()) return found;
  auto cached = cache_dir() / "models" / name;
  if (fs::exists(cached)) return cached;
  auto base = environment("FOVEA_MODEL_MIRROR");
  if (base.empty()) base = known.text("base_url");
  download(base + (base.ends_with('/') ? "" : "/") + name, known.text("sha256"), cached);
  fmt::print(stderr, "fovea: downloaded {}\n", cached.string());
  return cached;
}

// site.yaml may well stand beside site.onnx.
bool is_deployment(const fs::path& path) {
  const YamlFile file(path);
  return std::ranges::count(file.members(file.root()), "sources", &YamlFile::Member::key) > 0;
}

fs::path find_recipe_beside(const fs::path& model) {
  fs::path found;
  for (const char* ending : {".yaml", ".yml"}) {
    for (const auto& path : {fs::path(model).replace_extension(ending), fs::path(model).concat(ending)}) {
      if (!fs::exists(path) || is_deployment(path)) continue;
      if (!found.empty()) throw ConfigError("{} and {} are both recipes; remove one", found.string(), path.string());
      found = path;
    }
  }
  return found;
}

}  // namespace

LocatedModel locate_file(const std::string& name) {
  if (name.empty()) throw ConfigError("no model is given");
  if (name.starts_with("hf:")) return {export_from_hugging_face(name.substr(3))};
  if (fs::is_regular_file(name)) return {name};
  if (fs::is_directory(name))
    throw ConfigError(Fault::cannot_open_file, "the model {} is a folder; name the model file in it", name);
  if (fs::path(name).has_parent_path()) throw ConfigError(Fault::cannot_open_file, "the model {} does not exist", name);
  if (auto found = find_on_model_path(name); !found.empty()) return {found};
  std::vector<std::string> names;
  for (const auto& known : known_models()) {
    if (!known.settings.has("base_url")) continue;
    names.push_back(known.path.stem());
    if (name == names.back() || name == known.settings.text("file")) return {fetch(known.settings), known.path};
  }
  throw ConfigError(Fault::cannot_open_file,
                    "the model {} is not a file here or on FOVEA_MODEL_PATH, nor a known name ({})", name,
                    suggest(name, names));
}

LocatedModel locate_model(const std::string& name, const std::string& network) {
  LocatedModel located = locate_file(name);
  if (!is_archive(located.file)) {
    located.network = network;
    return located;
  }
  located.archive = located.file;
  located.unpacked = std::make_shared<MemoryFiles>();
  const auto models = unpack_models(located.archive, *located.unpacked, network);
  std::vector<std::string> names;
  std::ranges::transform(models, std::back_inserter(names),
                         [&](const fs::path& model) { return name_in_archive(located.archive, model); });
  if (models.size() > 1)
    throw ConfigError("{} holds several models; set `network` to one of {}", name, fmt::join(names, ", "));
  located.file = models[0];
  return located;
}

Settings stated_recipe(const LocatedModel& model, const std::string& digest, const Settings& model_info) {
  Settings recipe(recipe_keys());
  for (const auto& known : known_models()) {
    if (known.path != model.known_recipe && known.settings.text("sha256") != digest) continue;
    recipe.overlay(known.settings);
    const auto labels = model.file.parent_path() / known.settings.text("labels_beside");
    if (fs::is_regular_file(labels)) recipe.set("labels", labels.string(), labels.string());
  }
  recipe.overlay(model_info);
  if (const auto beside = find_recipe_beside(model.file); !beside.empty()) {
    const YamlFile file(beside);
    file.read_all(file.root(), recipe);
  }
  return recipe;
}

}  // namespace fovea
