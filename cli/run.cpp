#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "framework/support/error.hpp"

#include <csignal>
#include "client/viewer.hpp"
#include "pipelines/reloader.hpp"
#include "pipelines/shorthand.hpp"
#include "plugins/source/camera.hpp"

namespace fovea::cli {
namespace {

const Keys& own_keys() {
  static const Keys keys{
      {"view", Kind::flag, "false",
       "Serve a live page, and print its address. At a terminal, files then play at their own speed"},
      {"view_port", Kind::integer, "8090", "The port of that on 127.0.0.1; if not set, a free one when this is taken",
       0, 65'535},
      {"api", Kind::text, "", "Serve the HTTP API on this port of 127.0.0.1, or on ADDRESS:PORT with FOVEA_TOKEN"},
      {"watch", Kind::flag, "false", "Read the deployment again whenever its file changes, as on SIGHUP"},
      {"log", Kind::choice, "text", "The form of the messages on standard error", 0, 0, {"text", "json"}},
      {"print_config", Kind::flag, "false", "Print the deployment that the flags stand for, and run nothing"},
  };
  return keys;
}

Deployment to_deployment(const std::vector<std::string>& operands, const Settings& options) {
  const bool is_file = is_yaml(operands[0]);
  if (!is_file && options.flag("watch")) throw ConfigError("--watch is for a deployment's file");
  auto deployment = shorthand_deployment(operands, options);
  const bool is_watched = !is_file && options.flag("view") && is_interactive() && !options.flag("feedback");
  for (auto& source : deployment.sources) {
    if (is_watched && !gst::is_camera(source.settings)) source.settings.set("pace", "true", "--view");
  }
  if ((options.flag("view") || options.has("view_port")) && !deployment.view)
    deployment.view.emplace(view_section_keys());
  if (deployment.view && options.has("view_port"))
    deployment.view->set("listen", options.text("view_port"), "--view-port");
  if (options.has("api"))
    (deployment.api ? *deployment.api : deployment.api.emplace(api_keys())).set("listen", options.text("api"), "--api");
  if (deployment.api && options.has("api")) read_secrets(*deployment.api);
  return deployment;
}

int run(const std::vector<std::string>& operands, Settings& options) {
  if (options.text("log") == "json") log_as_json();
  const auto read = [&] { return to_deployment(operands, options); };
  if (options.flag("print_config")) {
    fmt::print("{}", deployment_text(read()));
    return 0;
  }
  if (is_yaml(operands[0])) std::signal(SIGHUP, SIG_IGN);  // until it can be acted on
  const auto stamp = Reloader::stamp(operands[0]);
  Runner runner(read());
  std::optional<Api> api;
  if (const auto& settings = runner.deployment().api) say("the API is at " + api.emplace(runner, *settings, say).url());
  const auto& view = runner.deployment().view;
  const auto viewer = view ? open_own_viewer(*view) : nullptr;
  if (viewer) say("the live view is at " + viewer->url());
  std::optional<Reloader> reloader;
  if (is_yaml(operands[0])) {
    const auto refused = [&](const std::exception& error) {
      log_error(error);
      log(Level::warning, operands[0] + " was not reloaded; all runs on as it was");
    };
    reloader.emplace(
        runner, api ? &*api : nullptr, operands[0], stamp, options.flag("watch"),
        Reloader::Hooks{read,
                        [&](const std::string& changes) { say(fmt::format("reloaded {}: {}", operands[0], changes)); },
                        refused});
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
  return {"run",    "Run a model on cameras, videos, stills or folders, or run a deployment (a .yaml file)",
          "SOURCE", 1,
          -1,       own_keys() + shorthand_keys(),
          run};
}

}  // namespace fovea::cli
