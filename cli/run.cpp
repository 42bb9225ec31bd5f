#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "framework/support/error.hpp"

#include <csignal>
#include "client/viewer.hpp"
#include "framework/tracking/tracks.hpp"
#include "framework/wire/socket.hpp"
#include "pipelines/reloader.hpp"
#include "plugins/base/element.hpp"
#include "plugins/source/camera.hpp"

namespace fovea::cli {
namespace {

const Keys& own_keys() {
  static const Keys keys{
      {"json", Kind::path, "", "Write one line of JSON for each frame to this file, or - for standard output"},
      {"video", Kind::path, "", "Write the video with the results drawn on it to this .mp4 or .mkv file"},
      {"jpeg", Kind::path, "", "Write each frame with its results drawn on it to this folder"},
      {"zmq", Kind::text, "", "Publish results and pictures on this ZeroMQ endpoint or port"},
      {"mqtt", Kind::text, "", "Send events and counts to this MQTT broker"},
      {"webhook", Kind::secret, "", "Post events and counts to this address"},
      {"view", Kind::flag, "false",
       "Serve a live page, and print its address. At a terminal, files then play at their own speed"},
      {"view_port", Kind::integer, "8090", "The port of that on 127.0.0.1; if not set, a free one when this is taken",
       0, 65'535},
      {"api", Kind::text, "", "Serve the HTTP API on this port of 127.0.0.1"},
      {"watch", Kind::flag, "false", "Read the deployment again whenever its file changes, as on SIGHUP"},
      {"log", Kind::choice, "text", "The form of the messages on standard error", 0, 0, {"text", "json"}},
      {"print_config", Kind::flag, "false", "Print the deployment that the flags stand for, and run nothing"},
  };
  return keys;
}

Deployment to_deployment(const std::vector<std::string>& operands, Settings& options) {
  if (!is_yaml(operands[0])) {
    if (options.flag("watch")) throw ConfigError("--watch is for a deployment's file");
    if (!options.has("file")) options.set("file", "yolox-nano", "default");
    auto deployment = simple_deployment(operands, options);
    for (auto& source : deployment.sources) {
      const bool is_watched =
          options.flag("view") && is_interactive() && !gst::is_camera(source.settings) && !options.flag("feedback");
      if (is_watched) source.settings.set("pace", "true", "--view");
    }
    if (options.flag("track") || options.has("max_age")) {
      deployment.stages.push_back({"track", Deployment::Stage::Kind::own, Settings(track_keys())});
      deployment.stages.back().settings.overlay(options);
    }
    return deployment;
  }
  if (operands.size() > 1) throw ConfigError("{} is a deployment, which takes no other sources", operands[0]);
  for (const auto& [name, entry] : options.entries()) {
    if (Settings(own_keys()).find_key(name) == nullptr && name != "effort") {
      throw ConfigError("{} does not apply to a deployment; set `{}` in {}", entry.origin, name, operands[0]);
    }
  }
  auto deployment = read_deployment(operands[0]);
  if (options.has("effort")) deployment.effort = options.entries().at("effort");
  return deployment;
}

Deployment with_flags(Deployment deployment, const Settings& options) {
  for (const auto& [kind, type] : output_kinds()) {
    if (!options.has(kind)) continue;
    Settings& settings = deployment.outputs.emplace_back(Deployment::Output{kind, Settings(type->keys)}).settings;
    settings.set(type->keys[0].name, options.text(kind), "--" + kind);
    if (settings.find_key("draw") != nullptr) settings.set("draw", "true", "--" + kind);
  }
  if ((options.flag("view") || options.has("view_port")) && !deployment.view)
    deployment.view.emplace(view_section_keys());
  if (deployment.view && options.has("view_port"))
    deployment.view->set("listen", options.text("view_port"), "--view-port");
  if (options.has("api"))
    (deployment.api ? *deployment.api : deployment.api.emplace(api_keys())).set("listen", options.text("api"), "--api");
  return deployment;
}

std::unique_ptr<Viewer> open_viewer(Settings server) {
  const auto open = [&] {
    return std::make_unique<Viewer>(std::vector<std::string>{view_endpoint}, server, Settings(wire::client_keys()));
  };
  try {
    return open();
  } catch (const ConfigError&) {
    if (server.has("listen")) throw;
    server.set("listen", "0", "--view");
    return open();
  }
}

int run(const std::vector<std::string>& operands, Settings& options) {
  if (options.text("log") == "json") log_as_json();
  const auto read = [&] { return with_flags(to_deployment(operands, options), options); };
  if (options.flag("print_config")) {
    fmt::print("{}", deployment_text(read()));
    return 0;
  }
  if (is_yaml(operands[0])) std::signal(SIGHUP, SIG_IGN);  // until it can be acted on
  Runner runner(read());
  std::optional<Api> api;
  if (const auto& settings = runner.deployment().api) say("the API is at " + api.emplace(runner, *settings, say).url());
  const auto& view = runner.deployment().view;
  const auto viewer = view ? open_viewer(*view) : nullptr;
  if (viewer) say("the live view is at " + viewer->url());
  std::optional<Reloader> reloader;
  if (is_yaml(operands[0])) {
    const auto refused = [&](const std::exception& error) {
      log_error(error);
      log(Level::warning, operands[0] + " was not reloaded; all runs on as it was");
    };
    reloader.emplace(runner, api ? &*api : nullptr, operands[0], options.flag("watch"),
                     Reloader::Hooks{read, [&] { say("reloaded " + operands[0]); }, refused});
  }
  const bool unattended = runner.deployment().is_unattended();
  Progress progress(unattended ? &runner : nullptr);
  auto observer = progress.observer();
  // For files the start-up line waits for the first frame, so that an unreadable one gives its one line and no more.
  const Models first_models = unattended ? Models() : runner.models();
  if (unattended) announce(runner.models());
  observer.result = [&, count = observer.result](const FrameResult& result) {
    if (progress.frames() == 0) announce(first_models);
    count(result);
  };
  const auto outcome = runner.run(observer);
  if (progress.frames() > 0) progress.summarise(outcome.interrupted);
  if (outcome.dropped > 0)
    log(Level::warning,
        fmt::format("{} more frames were dropped, since they came faster than they were analysed", outcome.dropped));
  for (const auto& [kind, count] : outcome.undelivered) {
    if (count > 0)
      log(Level::warning, fmt::format("the output {} dropped {} of its results, pictures or messages", kind, count));
  }
  voice_doubts(runner.models());
  return outcome.failed ? exit_failed : 0;
}

}  // namespace

Command run_command() {
  Keys source_keys = source_section_keys();
  std::erase_if(source_keys, [](const Key& key) {
    return key.name == "uri" || key.name == "files" || key.name == "pipeline" || key.name == "effort" ||
           Settings(wire::server_keys()).find_key(key.name) != nullptr;
  });
  const Keys tracking{
      {"track", Kind::flag, "false", "Give objects ids that last; --lines, --zones and --effort do so too"},
      track_keys()[0]};
  return {"run",    "Run a model on cameras, videos, stills or folders, or run a deployment (a .yaml file)",
          "SOURCE", 1,
          -1,       own_keys() + tracking + model_section_keys() + source_keys,
          run};
}

}  // namespace fovea::cli
