#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "framework/support/error.hpp"

#include <csignal>
#include "pipelines/reloader.hpp"
#include "plugins/base/element.hpp"

namespace fovea::cli {
namespace {

const Keys& own_keys() {
  static const Keys keys{
      {"json", Kind::path, "", "Write one line of JSON for each frame to this file, or - for standard output"},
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
    return simple_deployment(operands, options);
  }
  if (operands.size() > 1) throw ConfigError("{} is a deployment, which takes no other sources", operands[0]);
  for (const auto& [name, entry] : options.entries()) {
    if (Settings(own_keys()).find_key(name) == nullptr) {
      throw ConfigError("{} does not apply to a deployment; set `{}` in {}", entry.origin, name, operands[0]);
    }
  }
  return read_deployment(operands[0]);
}

Deployment with_flags(Deployment deployment, const Settings& options) {
  if (options.has("json")) {
    deployment.outputs.push_back({"json", Settings(output_kinds().at("json")->keys)});
    deployment.outputs.back().settings.set("location", options.text("json"), "--json");
  }
  if (options.has("api"))
    (deployment.api ? *deployment.api : deployment.api.emplace(api_keys())).set("listen", options.text("api"), "--api");
  return deployment;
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
  voice_doubts(runner.models());
  return outcome.failed ? exit_failed : 0;
}

}  // namespace

Command run_command() {
  Keys source_keys = source_section_keys();
  std::erase_if(source_keys,
                [](const Key& key) { return key.name == "uri" || key.name == "files" || key.name == "pipeline"; });
  return {"run",    "Run a model on cameras, videos, stills or folders, or run a deployment (a .yaml file)",
          "SOURCE", 1,
          -1,       own_keys() + model_section_keys() + source_keys,
          run};
}

}  // namespace fovea::cli
