#include <fmt/ranges.h>

#include <optional>

#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "framework/accuracy/box_ap.hpp"
#include "framework/support/error.hpp"

namespace fovea::cli {
namespace {

// Precision and recall need the weak boxes too.
constexpr std::array<std::pair<const char*, const char*>, 2> scoring_defaults{{{"threshold", "0.01"}, {"iou", "0.65"}}};

// Runs the model on the listed images as `fovea run` would. Empty if some could not be analysed.
std::optional<std::vector<coco::Annotation>> detect(const coco::GroundTruth& truth, Settings& options) {
  const fs::path folder = options.text("images");
  if (!fs::is_directory(folder)) throw ConfigError("--images must name the folder that holds the pictures");
  std::vector<coco::Id> ids;
  std::vector<std::string> files;
  for (const auto& [id, name] : truth.images) {
    if (!fs::is_regular_file(folder / name))
      throw ConfigError("image {}, {}, is missing", id, (folder / name).string());
    ids.push_back(id);
    files.push_back(name);
  }
  if (files.empty()) throw ConfigError("{} lists no images", options.text("coco"));
  for (const auto& [key, value] : scoring_defaults) options.set(key, options.text(key), options.origin(key));
  auto deployment = simple_deployment({folder}, options);
  deployment.sources[0].settings.set("files", list_text(files), options.text("coco"));
  Runner runner(std::move(deployment));
  const auto categories = coco::match_categories(truth, runner.models().begin()->second->recipe().labels);
  announce(runner);

  std::vector<coco::Annotation> results;
  Progress progress;
  auto observer = progress.observer();
  observer.result = [&, count = observer.result](const FrameResult& result) {
    count(result);
    for (const auto& [box, score, class_id, label] : result.objects) {
      if (!categories.contains(label)) continue;
      results.push_back({ids.at(result.frame),
                         categories.at(label),
                         {box.left, box.top, box.width(), box.height()},
                         double{box.width()} * box.height(),
                         score});
    }
  };
  const auto outcome = runner.run(observer);
  if (outcome.interrupted) say("stopped before the last image, so there is no score");
  return outcome.failed || outcome.interrupted ? std::nullopt : std::optional(std::move(results));
}

void print_figures(const std::vector<coco::Figure>& figures, bool as_json) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : figures) {
    const auto percent = value < 0 ? "-" : fmt::format("{:.2f}", 100 * value);
    parts.push_back(as_json ? fmt::format(R"("{}":{})", name, value) : fmt::format("{:<10} {:>6}", name, percent));
  }
  as_json ? fmt::print("{{{}}}\n", fmt::join(parts, ",")) : fmt::print("{}\n", fmt::join(parts, "\n"));
}

int eval(const std::vector<std::string>& /*operands*/, Settings& options) {
  if (!options.has("coco") || !(options.has("file") || options.has("results"))) {
    throw ConfigError("give --coco, and either --model with --images, or --results to score (see --help)");
  }
  const auto truth = coco::read_ground_truth(options.text("coco"));
  const fs::path log = options.text("results");
  if (std::error_code missing; fs::equivalent(log, options.text("coco"), missing)) {
    throw ConfigError("--results and --coco name the same file");
  }
  const auto results = options.has("file") ? detect(truth, options) : coco::read_results(log, truth);
  if (!results) return exit_failed;
  print_figures(coco::score_boxes(truth, *results), options.flag("json"));
  if (options.has("file") && !log.empty()) coco::write_results(log, *results);
  return 0;
}

}  // namespace

Command eval_command() {
  Keys keys =
      Keys{
          {"coco", Kind::path, "", "The true boxes, in COCO's JSON"},
          {"images", Kind::path, "", "The folder that holds the pictures"},
          {"results", Kind::path, "", "COCO results: written with --model, and scored without it"},
          {"json", Kind::flag, "false", "Print the figures as JSON, from 0 to 1"},
      } +
      model_section_keys();
  for (const auto& [name, value] : scoring_defaults) std::ranges::find(keys, name, &Key::name)->fallback = value;
  return {"eval", "Measure a model's box accuracy as COCO does", nullptr, 0, 0, keys, eval};
}

}  // namespace fovea::cli
