#include "pipelines/deployment.hpp"

#include <set>

#include <algorithm>
#include <ranges>
#include "framework/effort/attention.hpp"
#include "framework/image/still.hpp"
#include "framework/support/error.hpp"
#include "framework/tracking/schedule.hpp"
#include "framework/wire/socket.hpp"
#include "framework/zones/zones.hpp"
#include "plugins/base/video_stream.hpp"
#include "plugins/elements.hpp"
#include "plugins/source/camera.hpp"
#include "postprocess/analyser.hpp"

namespace fovea {

namespace {

// The keys of a source that become stages.
const Keys& scene_keys() {
  static const Keys keys = effort_keys() + zone_keys() + Keys{gst::overlay_type().keys[0]};
  return keys;
}

Deployment::Stage own_stage(const std::string& kind, const Settings& from, std::initializer_list<const char*> names) {
  Deployment::Stage stage{kind, Deployment::Stage::Kind::own, Settings(*stage_kinds().at(kind).keys)};
  for (const char* name : names) {
    if (from.has(name)) stage.settings.set(name, from.text(name), from.origin(name));
  }
  return stage;
}

}  // namespace

const Keys& model_section_keys() {
  return gst::detect_type().keys;
}

const Keys& source_section_keys() {
  static const Keys keys = [] {
    Keys all = gst::src_type().keys;
    std::erase_if(all, [](const Key& key) { return key.name == "stream"; });  // it is the source's name
    all.push_back(
        {"feedback", Kind::flag, "false", "Replay stills, raw NV12 dumps or a list of them as if from a camera"});
    for (const Key& key : gst::feedback_type().keys) {
      if (Settings(gst::src_type().keys).find_key(key.name) == nullptr) all.push_back(key);
    }
    return all + scene_keys();
  }();
  return keys;
}

const gst::ElementType& source_type(const Settings& source) {
  const bool feedback = source.flag("feedback");
  const gst::ElementType& type = feedback ? gst::feedback_type() : gst::src_type();
  for (const auto& [name, entry] : source.entries()) {
    const bool is_for_either = name == "size" || name == "rate";
    if (is_for_either && !feedback && !gst::is_camera(source))
      throw ConfigError("{}: `{}` needs `feedback` or a camera", entry.origin, name);
    if (name == "loop" && gst::is_camera(source)) throw ConfigError("{}: `loop` is for files", entry.origin);
    if (name == "feedback" || name == "loop" || Settings(scene_keys()).find_key(name) != nullptr ||
        Settings(type.keys).find_key(name) != nullptr)
      continue;
    throw ConfigError("{}: `{}` {} `feedback`", entry.origin, name, feedback ? "does not go with" : "needs");
  }
  return type;
}

const Keys& api_keys() {
  static const Keys keys{
      {"listen", Kind::text, "8080", "A port on 127.0.0.1, or an address and a port such as 0.0.0.0:8080"},
      {"token", Kind::secret, "", "What callers must give as a bearer token; needed on any address but loopback"},
      {"hosts", Kind::list, "", "The names by which callers may reach it, besides localhost and IP addresses"},
      {"folders", Kind::list, "", "The folders in which callers may name files and devices as sources"},
  };
  return keys;
}

const Keys& view_section_keys() {
  static const Keys keys{
      {"listen", Kind::text, "8090", api_keys()[0].help},
      {"token", Kind::secret, "", "What the page asks for; needed on any address but loopback"},
      api_keys()[2],
  };
  return keys;
}

const Keys& infer_stage_keys() {
  static const Keys keys = Keys{{"model", Kind::text, "", "A name under `models`"}} + view_keys() + schedule_keys() +
                           effort_keys() + placement_keys() + filter_keys();
  return keys;
}

bool Deployment::is_unattended() const {
  return api || std::ranges::any_of(sources, gst::is_camera, &Source::settings);
}

Deployment::Stages Deployment::stages_of(const Source& source) const {
  Stages all = source.stages.value_or(stages);
  const Settings& keys = source.settings;
  const auto infers = [&](const Stage& stage) {
    return stage.kind == Stage::Kind::infer && models.contains(stage.name);
  };
  const auto has = [&](const Stage& stage, const char* key) {
    return stage.settings.has(key) || models.at(stage.name).has(key);
  };
  auto tracker = std::ranges::find_if(all, &Stage::tracks);

  // The models before the tracker that look at every frame take the source's effort. What is blurred must be seen.
  const auto blurs = [](const Stage& stage) { return stage.settings.has("blur") || stage.properties.contains("blur"); };
  const bool is_blurred = keys.has("blur") || std::ranges::any_of(all, blurs) || std::ranges::any_of(stages, blurs);
  const auto given = keys.has("effort") ? keys.entries().at("effort") : effort;
  bool skips = false;
  for (Stage& stage : std::ranges::subrange(all.begin(), tracker) | std::views::filter(infers)) {
    if (given && !is_blurred && !has(stage, "effort") && !has(stage, "objects") && !has(stage, "every"))
      stage.settings.set("effort", given->text, given->origin);
    skips = skips || (stage.settings.has("effort") ? stage.settings : models.at(stage.name)).text("effort") != "full";
  }

  const bool counts = keys.has("lines") || keys.has("zones");
  const auto wants_tracks = [&](const Stage& stage) {
    return infers(stage) && has(stage, "objects") && (has(stage, "every") || has(stage, "once"));
  };
  if ((counts || skips) && tracker == all.end())
    tracker = all.insert(std::ranges::find_if(all, wants_tracks), own_stage("track", keys, {}));
  if (keys.has("ignore")) all.insert(tracker, own_stage("zones", keys, {"ignore", "anchor"}));
  if (counts) all.push_back(own_stage("zones", keys, {"lines", "zones", "anchor", "dwell"}));
  const auto add_blur = [&](const Settings& from) {
    if (!from.has("blur")) return;
    all.emplace_back(own_stage("overlay", from, {"blur"})).settings.set("draw", "false", from.origin("blur"));
  };
  add_blur(keys);
  // A site's blurring holds for a source with stages of its own too.
  if (source.stages) {
    for (const Stage& stage : stages) add_blur(stage.settings);
  }
  return all;
}

std::vector<Deployment::Output> Deployment::all_outputs() const {
  auto all = outputs;
  for (auto& [kind, settings] : all) {
    if (kind != "video" || (sources.size() == 1 && !api)) continue;
    fs::path file = settings.text("location");
    if (!file.has_extension() || fs::is_directory(file) || file.string().contains("{stream}")) continue;
    file.replace_filename(file.stem().string() + "-{stream}" + file.extension().string());
    settings.set("location", file.string(), settings.origin("location"));
  }
  if (view) all.push_back({"zmq", Settings(gst::zmq_sink_type().keys, {{"endpoint", wire::view_endpoint}})});
  return all;
}

Settings Deployment::settings_of(const Stage& stage) const {
  Settings settings = models.at(stage.name);
  settings.overlay(stage.settings);
  if (!groups.contains(settings.text("group"))) return settings;
  const Settings& group = groups.at(settings.text("group"));
  for (const Key& key : group_keys()) {
    if (!settings.has(key.name)) continue;
    throw ConfigError("{}: the group '{}' stands under `groups`; set `{}` there", settings.origin(key.name),
                      settings.text("group"), key.name);
  }
  settings.overlay(group);
  return settings;
}

const std::map<std::string, StageKind>& stage_kinds() {
  static const std::map<std::string, StageKind> kinds{{"pyramid", {&gst::pyramid_type(), &pyramid_keys()}},
                                                      {"track", {&gst::track_type(), &gst::track_type().keys}},
                                                      {"zones", {&gst::zones_type(), &zone_keys()}},
                                                      {"overlay", {&gst::overlay_type(), &gst::overlay_type().keys}},
                                                      {"python", {&gst::python_type(), &gst::python_type().keys}}};
  return kinds;
}

std::vector<std::string> own_stage_names() {
  std::vector<std::string> names{"infer"};
  for (const auto& [name, kind] : stage_kinds()) names.push_back(name);
  return names;
}

const std::map<std::string, const gst::ElementType*>& output_kinds() {
  static const std::map<std::string, const gst::ElementType*> kinds{
      {"json", &gst::json_sink_type()},        {"video", &gst::video_sink_type()},
      {"jpeg", &gst::jpeg_sink_type()},        {"zmq", &gst::zmq_sink_type()},
      {"mqtt", &gst::mqtt_sink_type()},        {"webhook", &gst::webhook_sink_type()},
      {"accuracy", &gst::accuracy_sink_type()}};
  return kinds;
}

Deployment simple_deployment(const std::vector<std::string>& uris, const Settings& flags) {
  const std::string model = fs::path(flags.text("file")).stem();
  Deployment deployment{.stages = {{model}}};
  Settings settings(flags.keys());
  for (const auto& [name, entry] : flags.entries())
    name == "effort" ? static_cast<void>(deployment.effort = entry) : settings.set(name, entry.text, entry.origin);
  deployment.models.emplace(model, model_section_keys()).first->second.overlay(settings);

  const auto folder_of = [](const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; };
  const auto is_still_file = [](const std::string& uri) { return is_still(uri) && fs::is_regular_file(uri); };
  std::map<fs::path, std::vector<std::string>> stills;
  for (const auto& uri : uris) {
    if (is_still_file(uri)) stills[folder_of(uri)].push_back(fs::path(uri).filename());
  }
  std::set<std::string> names;
  for (const auto& uri : uris) {
    Settings source(source_section_keys());
    source.overlay(settings);
    source.set("uri", uri, "command line");
    if (is_still_file(uri)) {
      const auto files = stills.extract(folder_of(uri));
      if (files.empty()) continue;
      if (files.mapped().size() > 1) {
        source.set("uri", files.key().string(), "command line");
        source.set("files", list_text(files.mapped()), "command line");
      }
    }
    const auto stem = gst::stream_name(source.text("uri"));
    auto name = stem;
    for (int copy = 2; !names.insert(name).second; ++copy) name = stem + '-' + std::to_string(copy);
    deployment.sources.push_back({name, source});
  }
  return deployment;
}

}  // namespace fovea
