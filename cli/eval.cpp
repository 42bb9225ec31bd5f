#include <algorithm>
#include "framework/support/text.hpp"

#include "cli/command.hpp"
#include "cli/eval_tracks.hpp"
#include "cli/progress.hpp"
#include "framework/accuracy/log.hpp"
#include "framework/accuracy/report.hpp"
#include "framework/support/error.hpp"

namespace fovea::cli {
namespace {

using accuracy::DataSet;
using accuracy::Score;

// Precision and recall need the weak boxes too.
constexpr std::array<std::pair<const char*, const char*>, 2> box_defaults{{{"threshold", "0.01"}, {"iou", "0.65"}}};

Deployment to_deployment(const DataSet& truth, Settings options) {
  if (truth.folder.empty()) throw ConfigError("--images must name the folder that holds the pictures");
  std::vector<std::string> files;
  for (const auto& picture : truth.pictures) {
    const auto path = truth.folder / picture.file;
    if (!fs::is_regular_file(path)) throw ConfigError("image {}, {}, is missing", picture.id, path.string());
    files.push_back(picture.file);
  }
  if (truth.kind == FindingKind::objects) {
    for (const auto& [key, value] : box_defaults) options.set(key, options.text(key), options.origin(key));
  }
  auto deployment = simple_deployment({truth.folder}, options);
  deployment.sources[0].settings.set("files", list_text(files), "the labels");
  return deployment;
}

// Runs the model on the pictures as `fovea run` would. Returns false if some could not be analysed.
bool write_log(DataSet& truth, const Settings& options, const fs::path& path) {
  Runner runner(to_deployment(truth, options));
  const Model& model = *runner.models().begin()->second;
  if (model.family().finds() != truth.kind) {
    throw ConfigError("{} gives {}, but the labels are of {}", model.name(), kind_name(model.family().finds()),
                      kind_name(truth.kind));
  }
  if (const auto classes = model.class_count(); truth.numbered && classes) truth.number_as(model.recipe(), *classes);
  auto classes = options.list("classes");
  for (auto& name : classes) {
    if (const auto id = to_integer(name); id && !truth.numbered) name = model.recipe().label(*id);
  }
  if (!classes.empty()) truth.keep_only(classes);
  accuracy::Lookup(truth).check_labels(model.all_labels());
  return run_into(*accuracy::Log::open(truth.kind, path, &truth), runner);
}

std::vector<Score> score_objects(const DataSet& truth, const Settings& options, const fs::path& log) {
  const auto [results, has_boxes, has_masks] = accuracy::read_coco_results(log, truth);
  const bool as_voc = options.has("metric") ? options.text("metric") == "voc" : options.has("voc");
  std::vector<Score> scores;
  if (has_boxes) {
    scores.push_back(as_voc ? accuracy::score_voc(truth, results) : accuracy::score_coco(truth, results, false));
    if (options.has("report")) scores[0].worst = accuracy::worst_detections(truth, results);
  }
  if (has_masks && !as_voc && std::ranges::any_of(truth.annotations, &accuracy::Annotation::has_mask)) {
    scores.push_back(accuracy::score_coco(truth, results, true));
  }
  if (scores.empty())
    throw ConfigError("{} has only masks, which these labels or this metric cannot score", log.string());
  return scores;
}

std::vector<Score> score(const DataSet& truth, const Settings& options, const fs::path& log) {
  if (truth.kind == FindingKind::objects) return score_objects(truth, options, log);
  return {truth.kind == FindingKind::classes ? accuracy::score_top_k(truth, log) : accuracy::score_maps(truth, log)};
}

void check_eval_options(const Settings& options) {
  for (const auto& key : model_section_keys()) {
    if (options.has("file") || !options.has(key.name) || key.name == "classes") continue;
    throw ConfigError("--{} needs --model; a log is scored as it is", key.property());
  }
  const auto refuse_same = [&](const char* other) {
    if (!options.has("results") || !options.has(other) || !same_file(options.text("results"), options.text(other)))
      return;
    throw ConfigError("--results and --{} both name {}; choose another name", other, options.text(other));
  };
  refuse_same("report");
  if (options.has("file")) std::ranges::for_each(std::array{"masks", "images", "class_list"}, refuse_same);
}

int eval(const std::vector<std::string>& /*operands*/, Settings& options) {
  if (options.has("mot")) return eval_tracks(options);
  for (const Key& key : eval_track_keys()) {
    if (options.has(key.name)) throw ConfigError("--{} needs --mot", key.property());
  }
  auto truth = accuracy::read_data_set(options);
  if (!truth || !(options.has("file") || options.has("results"))) {
    throw ConfigError(
        "give labels (--coco, --voc, --yolo, --class-list, --masks or --mot), and --model or --results (see --help)");
  }
  check_eval_options(options);
  if (options.has("metric") && truth->kind != FindingKind::objects)
    throw ConfigError("--metric is for objects, but the labels are of {}", kind_name(truth->kind));
  if (!options.has("file") && options.has("classes")) truth->keep_only(options.list("classes"));
  std::optional<PendingFile> report;
  if (options.has("report")) report.emplace(replaceable(options.text("report"), accuracy::is_own_report));
  std::optional<ScratchFolder> scratch;
  const fs::path log =
      options.has("results") ? options.text("results") : (scratch.emplace().path() / "results").string();
  if (options.has("file") && !write_log(*truth, options, log)) return exit_failed;

  const auto scores = score(*truth, options, log);
  fmt::print("{}", options.flag("json") ? accuracy::scores_json(scores) : accuracy::scores_text(scores));
  if (const double first = scores[0].figures[0].value; first >= 0 && first < 0.01) {
    say(std::string("the score is near zero; check ") +
        (options.has("file") ? "`input.scale`, `input.order` and the rest of the recipe (`fovea inspect` shows it), "
                             : "") +
        "that model and labels number their classes alike" +
        std::string(truth->kind == FindingKind::objects ? ", and that each bbox is x, y, width and height in pixels"
                                                        : ""));
  }
  if (report) {
    report->out() << accuracy::scores_html(scores, *truth,
                                           fs::path(options.text(options.has("file") ? "file" : "results")).filename());
    report->commit();
  }
  return 0;
}

}  // namespace

Command eval_command() {
  const Keys own{
      {"results", Kind::path, "", "The log: written with --model, and scored without it"},
      {"metric", Kind::choice, "", "How boxes are scored; voc for --voc, and otherwise coco", 0, 0, {"coco", "voc"}},
      {"report", Kind::path, "", "Write an HTML page with curves and the worst pictures"},
      {"json", Kind::flag, "false", "Print the figures as JSON, from 0 to 1"},
  };
  Keys keys = accuracy::data_set_keys() + eval_track_keys() + own + model_section_keys();
  for (const auto& [name, value] : box_defaults) std::ranges::find(keys, name, &Key::name)->fallback = value;
  return {"eval", "Measure a model's accuracy on labelled pictures or tracks, or score a log", nullptr, 0, 0, keys,
          eval};
}

}  // namespace fovea::cli
