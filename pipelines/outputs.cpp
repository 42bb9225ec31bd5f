#include "pipelines/outputs.hpp"

#include <unistd.h>

#include "framework/accuracy/data_set.hpp"
#include "framework/post/courier.hpp"
#include "framework/result/event_filter.hpp"
#include "framework/result/line_file.hpp"
#include "framework/video/recorder.hpp"
#include "framework/wire/publisher.hpp"
#include "plugins/elements.hpp"

namespace fovea {
namespace {

void check_location(const Deployment::Output& output, std::vector<fs::path>& taken) {
  const auto& location = output.settings.text("location");
  const auto origin = output.settings.origin("location");
  if (location == "-") return;
  const auto path = fs::absolute(location).lexically_normal();
  if (std::ranges::any_of(taken, [&](const fs::path& other) { return same_file(path, other); })) {
    throw ConfigError("{}: {} is also a source, a model or another output", origin, location);
  }
  const auto place = origin.contains(':') ? origin + ": " : "";
  if (output.kind == "json" && !fs::is_directory(path.parent_path()))
    throw ConfigError("{}cannot write {}: its folder does not exist", place, location);
  std::error_code unreadable;
  fs::path nearest = output.kind == "video" && fs::is_regular_file(path, unreadable) ? path.parent_path() : path;
  while (!fs::exists(nearest, unreadable)) nearest = nearest.parent_path();
  if (nearest != path && !fs::is_directory(nearest))
    throw ConfigError("{}cannot write {}: {} is not a folder", place, location, nearest.string());
  if (access(nearest.c_str(), W_OK) != 0) throw ConfigError("{}cannot write {}: {}", place, location, last_error());
  taken.push_back(path);
}

// `keep` deletes by name, so no input and no other output may have such names.
void check_shelf(const Deployment::Output& output, std::vector<fs::path>& taken) {
  const auto& [kind, settings] = output;
  const fs::path pattern =
      kind == "video" ? Recorder::path_for(settings, "{stream}") : fs::path(settings.text("location")) / "{stream}.jpg";
  for (const auto& other : taken) {
    if (same_file(pattern, other))
      throw ConfigError("{}: {} is also a source, a model or another output", settings.origin("location"),
                        pattern.string());
    if (settings.number("keep") > 0 && Shelf::may_adopt(pattern, other))
      throw ConfigError("{}: `keep` could delete the source {}", settings.origin("keep"), other.string());
  }
  check_location(output, taken);
  taken.push_back(pattern);
}

// An output that waits for events which no stage gives would stay silent.
void check_events(const Deployment& deployment, const Settings& settings) {
  if (deployment.api || settings.find_key("events") == nullptr) return;
  const auto any_stage = [&](const auto& is_it) {
    return std::ranges::any_of(deployment.sources, [&](const auto& source) {
      return std::ranges::any_of(deployment.stages_of(source), is_it);
    });
  };
  for (const auto& kind : settings.list("events")) {
    const std::string need =
        kind == "cross" ? "lines" : (kind == "enter" || kind == "leave" || kind == "dwell" ? "zones" : "track");
    const auto gives = [&](const Deployment::Stage& stage) {
      return stage.kind > Deployment::Stage::Kind::own || (need == "track" ? stage.tracks() : stage.settings.has(need));
    };
    if (need == "track" && !kind.starts_with("track_")) continue;
    if (!deployment.mistakes.any() && !any_stage(gives))
      throw ConfigError("{}: events: '{}' needs `{}`, which no source has", settings.origin("events"), kind, need);
  }
}

void check_output(const Deployment::Output& output, std::vector<fs::path>& taken) {
  const auto& [kind, settings] = output;
  if (kind == "video") Recorder::check(settings);
  if (kind == "jpeg") gst::check_jpeg_sink(settings);
  if (kind == "accuracy") accuracy::read_data_set(settings);
  if (kind == "mqtt" || kind == "webhook") {
    (kind == "mqtt" ? mqtt_route : webhook_route)(settings);
    const EventFilter checks_kinds(settings);
  } else if (kind == "zmq") {
    try {
      wire::Socket::check(settings.text("endpoint"), settings);
    } catch (const ConfigError& error) {
      throw ConfigError("{}: zmq: {}", settings.origin("endpoint"), error.what());
    }
    const fs::path endpoint = wire::full_endpoint(settings.text("endpoint"));
    if (std::ranges::count(taken, endpoint) > 0)
      throw ConfigError("{}: another output has that endpoint", settings.origin("endpoint"));
    taken.push_back(endpoint);
  } else {
    (kind == "video" || kind == "jpeg" ? check_shelf : check_location)(output, taken);
  }
}

}  // namespace

void check_outputs(Deployment& deployment, std::vector<fs::path> taken) {
  for (const auto& output : deployment.outputs) {
    deployment.mistakes.attempt([&] {
      check_output(output, taken);
      check_events(deployment, output.settings);
    });
    if (output.kind == "accuracy" && deployment.sources.size() > 1)
      deployment.mistakes.add(output.settings.origin("location") + ": an accuracy log is of one source");
  }
}

OpenOutputs open_outputs(const Deployment& deployment, const OpenOutputs& before) {
  OpenOutputs opened;
  for (const auto& [kind, settings] : deployment.all_outputs()) {
    if (kind == "zmq") opened.insert(wire::Publisher::open(settings));
    if (kind == "mqtt" || kind == "webhook")
      opened.insert(Courier::open({kind == "mqtt" ? mqtt_route : webhook_route, settings}));
    if (kind != "json") continue;
    const auto file = LineFile::open(settings.text("location"));
    // What a camera showed cannot be analysed again, so a restart must not wipe its results.
    if (deployment.is_unattended() && !settings.has("append")) file->keep();
    if (before.contains(file)) file->reopen();
    opened.insert(file);
  }
  return opened;
}

}  // namespace fovea
