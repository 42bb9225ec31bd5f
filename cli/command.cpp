#include "cli/command.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fovea::cli {
namespace {

// Two models may be one file.
std::string prefix(const Models& models, const std::string& model) {
  return models.size() > 1 ? model + ": " : "";
}

}  // namespace

Keys without_file(Keys keys) {
  std::erase_if(keys, [](const Key& key) { return key.name == "file"; });
  return keys;
}

const std::vector<Command>& all_commands() {
  static const std::vector commands{run_command(),      view_command(),    check_command(),     inspect_command(),
                                    eval_command(),     track_command(),   send_command(),      keys_command(),
                                    compare_command(),  bench_command(),   doctor_command(),    schema_command(),
                                    optimize_command(), compile_command(), simulator_command(), completions_command()};
  return commands;
}

void announce(const Models& models) {
  for (const auto& [name, model] : models) {
    say(prefix(models, name) + model->summary());
    if (const auto flaw = model->flaw(); !flaw.empty()) log(Level::warning, "warning: " + prefix(models, name) + flaw);
  }
}

void voice_doubts(const Models& models) {
  for (const auto& [name, model] : models) {
    if (const auto doubt = model->doubt(); !doubt.empty()) log(Level::warning, prefix(models, name) + doubt);
  }
}

void read_secrets(Settings& options) {
  for (const auto& [key, variable] : {std::pair{"token", "FOVEA_TOKEN"}, {"secret_key", "FOVEA_SECRET_KEY"}}) {
    if (options.find_key(key) != nullptr && !options.has(key) && !environment(variable).empty())
      options.set(key, environment(variable), variable);
  }
}

}  // namespace fovea::cli
