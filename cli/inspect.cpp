#include <fmt/ranges.h>

#include <span>

#include "cli/command.hpp"
#include "framework/model/dump.hpp"
#include "framework/support/error.hpp"
#include "pipelines/first_job.hpp"
#include "postprocess/families.hpp"

namespace fovea::cli {
namespace {

void print_tensor(const char* role, const Tensor& tensor, const std::string& remark = {}) {
  fmt::print("  {:<7} {}  {}  {}{}\n", role, tensor.name, type_name(tensor.type), shape_text(tensor.shape), remark);
}

void print_recipe(const Model& model) {
  const Settings& entries = model.entries();
  for (const auto& key : entries.keys()) {
    if (!entries.has(key.name)) continue;
    auto text = entries.text(key.name);
    if (key.name == "input.order" && !model.graph().colours.empty()) text = model.graph().colours;
    if (key.name == "labels") {
      const std::span labels(model.recipe().labels);
      text = fmt::format("{}: {}{}", labels.size(), fmt::join(labels.first(std::min<size_t>(labels.size(), 3)), ", "),
                         labels.size() > 3 ? ", ..." : "");
    }
    fmt::print("  {:<15} {:<34} {}\n", key.name, text, entries.origin(key.name));
  }
}

int inspect(const std::vector<std::string>& operands, Settings& options) {
  Settings settings(model_keys());
  settings.overlay(options);
  settings.set("file", operands[0], "command line");

  if (options.has("dump") != (operands.size() == 2))
    throw ConfigError("--dump and a source, after the model, go together");
  // The file's own outputs are the ones to compare with another runtime's.
  if (options.has("dump") && !settings.has("rewrite")) settings.set("rewrite", "false", "--dump");

  // The tensors come first, since they are what one needs when the model is not recognised.
  const LocatedModel located = locate_model(operands[0], settings.text("network"));
  const ModelFile file(located.file, settings.text("device"), located.network);
  const Graph graph = file.graph();
  fmt::print("File\n  {}\n  SHA-256 {}\n\nTensors{}\n",
             located.archive.empty()
                 ? file.path().string()
                 : fmt::format("{} in {}", file.path().filename().string(), located.archive.string()),
             file.digest(), graph.free_size ? " (the input takes any size; shown for this one)" : "");
  print_tensor("input", graph.tensor(graph.input), graph.colours.empty() ? "" : "  as " + graph.colours);
  for (const auto& port : graph.other_inputs) print_tensor("input", graph.tensor(port));
  for (const auto& port : graph.outputs) print_tensor("output", graph.tensor(port));
  std::fflush(stdout);

  const auto opened = Model::open(settings, all_families());
  const Model& model = *opened;
  fmt::print("\nRecipe, and where each part comes from\n");
  print_recipe(model);
  const auto shape = [&](Size frame, Subject subject) {
    const Size input = model.view({frame}, subject).input;
    return fmt::format("{}x{}", input.width, input.height);
  };
  fmt::print("\nOn {}\n  {}\n  16:9 video at {}, 4:3 video at {}, a 4:3 still at {}\n", file.backend().device(),
             model.rewrites(), shape({1920, 1080}, Subject::video), shape({640, 480}, Subject::video),
             shape({640, 480}, Subject::still));
  if (const auto flaw = model.flaw(); !flaw.empty()) say("warning: " + flaw);
  if (!options.has("dump")) return 0;

  const auto files = dump_tensors(*first_job(operands[1], settings), options.text("dump"));
  fmt::print("\nSaved\n");
  for (const auto& saved : files) fmt::print("  {}\n", saved.string());
  return 0;
}

}  // namespace

Command inspect_command() {
  const Keys own{{"dump", Kind::path, "", "Save the tensors for the source's first frame in this folder"}};
  return {"inspect",
          "Show a model's tensors, its recipe, and where each part of that came from",
          "MODEL_AND_SOURCE",
          1,
          2,
          own + without_file(model_keys()),
          inspect};
}

}  // namespace fovea::cli
