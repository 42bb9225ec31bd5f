#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "framework/support/error.hpp"

#include "plugins/base/element.hpp"

namespace fovea::cli {
namespace {

Deployment to_deployment(const std::vector<std::string>& operands, Settings& options) {
  if (!is_yaml(operands[0])) {
    if (!options.has("file")) options.set("file", "yolox-nano", "default");
    return simple_deployment(operands, options);
  }
  if (operands.size() > 1) throw ConfigError("{} is a deployment, which takes no other sources", operands[0]);
  for (const auto& [name, entry] : options.entries()) {
    if (name != "json" && name != "print_config") {
      throw ConfigError("{} does not apply to a deployment; set `{}` in {}", entry.origin, name, operands[0]);
    }
  }
  return read_deployment(operands[0]);
}

int run(const std::vector<std::string>& operands, Settings& options) {
  auto deployment = to_deployment(operands, options);
  if (options.has("json")) {
    deployment.outputs.push_back({"json", Settings(output_kinds().at("json")->keys)});
    deployment.outputs.back().settings.set("location", options.text("json"), "--json");
  }
  if (options.flag("print_config")) {
    fmt::print("{}", deployment_text(deployment));
    return 0;
  }
  Runner runner(std::move(deployment));
  Progress progress;
  auto observer = progress.observer();
  // The start-up line waits for the first frame, so that an unreadable source gives its one line and no more.
  observer.result = [&, count = observer.result](const FrameResult& result) {
    if (progress.frames() == 0) announce(runner);
    count(result);
  };
  const auto outcome = runner.run(observer);
  if (progress.frames() > 0) progress.summarise(outcome.interrupted);
  voice_doubts(runner);
  return outcome.failed ? exit_failed : 0;
}

}  // namespace

Command run_command() {
  Keys source_keys = source_section_keys();
  std::erase_if(source_keys, [](const Key& key) { return key.name == "uri" || key.name == "files"; });
  const Keys own{
      {"json", Kind::path, "", "Write one line of JSON for each frame to this file, or - for standard output"},
      {"print_config", Kind::flag, "false", "Print the deployment that the flags stand for, and run nothing"},
  };
  return {"run",    "Run a model on videos, stills or folders, or run a deployment (a .yaml file)",
          "SOURCE", 1,
          -1,       own + model_section_keys() + source_keys,
          run};
}

}  // namespace fovea::cli
