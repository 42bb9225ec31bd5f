// Fovea writes the graph that it would run, python/quantise.py makes INT8 candidates of it in a scratch folder, and
// Fovea judges each as a user would run it.
#include <fmt/ranges.h>

#include <cmath>
#include <ctime>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/conversion.hpp"
#include "cli/vendor_tools.hpp"
#include "framework/accuracy/agreement.hpp"
#include "framework/model/feed.hpp"
#include "framework/model/graph_writer.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "postprocess/families.hpp"

namespace fovea::cli {
namespace {

using Frames = std::vector<CalibrationFrame>;

constexpr size_t calibration_count = 32;
constexpr size_t held_out_count = 160;
constexpr double least_agreement = 0.97;
constexpr float confidence_margin = 0.1F;  // above the threshold
constexpr float confident_class = 0.5F;
constexpr float small_area = 32 * 32;  // in pixels of the input
// With fewer, a single difference is more than the agreement allows.
constexpr int fewest_judged = 34;
constexpr int fewest_boxes = 100;
constexpr double least_speedup = 1.05;

constexpr VendorTool nncf{"nncf", "Intel's quantiser from the Python packages nncf and openvino",
                          "about 130 MB to download, 500 MB on disk", "Apache-2.0", true};

struct Judgement {
  bool passes = false;
  std::string text;
};

// Runs a model on this thread.
class Trial {
 public:
  Trial(Model& model, const Frames& frames, const Filter& filter, const std::string& name)
      : model_(model), first_(frames.at(0)) {
    for (const auto& frame : frames) {
      const auto request = fed(frame);
      found_.push_back(signed_findings({request->run(1, {}), frame.size}, model, filter, name));
    }
  }

  [[nodiscard]] const std::vector<Findings>& found() const { return found_; }

  // The CPU time of one run on the first frame.
  [[nodiscard]] double milliseconds() const {
    const auto request = fed(first_);
    const auto started = std::clock();
    request->run(1, {});
    return 1000 * static_cast<double>(std::clock() - started) / CLOCKS_PER_SEC;
  }

 private:
  [[nodiscard]] std::shared_ptr<Request> fed(const CalibrationFrame& frame) const {
    auto request = model_.engine(frame.size).borrow();
    const Image image = frame.image(model_.recipe().pixels.order);
    feed(image, fit_view(image.geometry, frame.size, Fit::stretch, Align::center), model_.recipe(), *request);
    return request;
  }

  Model& model_;
  const CalibrationFrame& first_;
  std::vector<Findings> found_;
};

// Rounded down, so that what falls short never reads as enough.
std::string percent(double share) {
  return fmt::format("{:.1f}%", std::floor((share * 1000) + 1e-6) / 10);
}

// Compares candidates with the float model on the held-out frames.
class Judge {
 public:
  // Throws Error if the frames show too little to judge by.
  Judge(Model& exact, const Frames& frames, const Settings& options)
      : frames_(frames),
        kind_(exact.family().finds()),
        filter_(filter_for(exact, options)),
        expected_(Trial(exact, frames, filter_, "float").found()) {
    const bool boxes = kind_ == FindingKind::objects;
    const auto count = boxes ? compare_boxes(expected_).all().confident[0]
                             : std::ranges::count_if(expected_, [&](const Findings& each) { return counts(each); });
    const int needed = boxes ? fewest_boxes : fewest_judged;
    if (count >= needed) return;
    throw Error(
        "the {} frames that are held out give {} confident {}, and {} are needed to judge a quantised model; "
        "calibrate on more or busier footage",
        frames.size(), count, boxes ? "boxes" : "results", needed);
  }

  [[nodiscard]] Trial trial(Model& model) const { return {model, frames_, filter_, "candidate"}; }

  [[nodiscard]] Judgement judge(const Trial& trial) const {
    return kind_ == FindingKind::objects ? judge_boxes(trial.found()) : judge_frames(trial.found());
  }

 private:
  static Filter filter_for(const Model& model, const Settings& options) {
    Filter filter = model.family().usual_filter(model.recipe());
    if (model.family().finds() == FindingKind::classes) filter.threshold = 0;
    if (options.has("threshold")) filter.threshold = static_cast<float>(options.number("threshold"));
    filter.boxes_only = true;
    return filter;
  }

  // A classifier that is unsure picks its best class by noise.
  [[nodiscard]] bool counts(const Findings& expected) const {
    if (kind_ == FindingKind::text) return !expected.texts.empty();
    return kind_ != FindingKind::classes || (!expected.classes.empty() && expected.classes[0].score >= confident_class);
  }

  [[nodiscard]] accuracy::ConfidentBoxes compare_boxes(const std::vector<Findings>& found) const {
    accuracy::ConfidentBoxes boxes(filter_.threshold + confidence_margin, small_area);
    for (size_t i = 0; i < found.size(); ++i) boxes.add(expected_[i].objects, found[i].objects);
    return boxes;
  }

  [[nodiscard]] Judgement judge_boxes(const std::vector<Findings>& found) const {
    const auto boxes = compare_boxes(found);
    const auto& small = boxes.small();
    const bool judges_small = small.confident[0] >= fewest_judged;
    return {boxes.all().share() >= least_agreement && (!judges_small || small.share() >= least_agreement),
            fmt::format("{} of {} confident boxes agree, {}", percent(boxes.all().share()), boxes.all().confident[0],
                        judges_small
                            ? fmt::format("and {} of the {} small ones", percent(small.share()), small.confident[0])
                            : fmt::format("with too few small ones ({}) to judge apart", small.confident[0]))};
  }

  [[nodiscard]] Judgement judge_frames(const std::vector<Findings>& found) const {
    accuracy::Agreement agreement("float");
    int judged = 0;
    for (size_t i = 0; i < found.size(); ++i) {
      if (!counts(expected_[i])) continue;
      agreement.add(side_by_side(expected_[i], found[i], frames_[i].size));
      ++judged;
    }
    const double share = agreement.figures()[0].value;
    return {share >= least_agreement,
            fmt::format("the {} of {} frames agree {}", kind_name(kind_), judged, percent(share))};
  }

  const Frames& frames_;
  FindingKind kind_;
  Filter filter_;
  std::vector<Findings> expected_;
};

// Null unless the model's back end writes graphs.
std::shared_ptr<GraphWriter> open_writer(const Model& model) {
  return std::dynamic_pointer_cast<GraphWriter>(std::shared_ptr(model.file().backend().open(model.file().path())));
}

void check_model(const Model& model) {
  const auto& values = model.graph().values;
  const auto has_bytes = [](const Graph::Value& value) {
    return value.type == ElementType::i8 || value.type == ElementType::u8;
  };
  const auto has_8_bit_weights = [&](const Graph::Value& value) {
    return value.op == Graph::Op::constant && has_bytes(value) && value.shape.size() >= 4;
  };
  if (std::ranges::any_of(values, has_8_bit_weights)) {
    throw ConfigError("{} is quantised already; optimise the float model that it was made from", model.name());
  }
  if (!open_writer(model)) {
    throw ConfigError("{} cannot be optimised: it runs on {}, and the result is for OpenVINO", model.name(),
                      model.file().backend().library());
  }
  check_convertible(model, "optimised");
}

// As python/quantise.py reads it.
void write_job(const fs::path& folder, const Model& model, const Frames& frames) {
  Plan plan = model.plan();
  plan.input = model.recipe().size;
  open_writer(model)->write_graph(plan, folder / "float.xml");
  write_frames(folder / "frames.raw", frames);
  auto sizes = nlohmann::json::array();
  for (const auto& frame : frames) sizes.push_back({frame.size.width, frame.size.height});
  const PixelFormat& pixels = model.recipe().pixels;
  const nlohmann::json job{{"sizes", sizes},
                           {"scale", pixels.scale},
                           {"mean", pixels.mean},
                           {"std", pixels.deviation},
                           {"logits", model.recipe().activation == Activation::sigmoid}};
  write_file(folder / "job.json", [&](std::ostream& file) { file << job; });
}

// The candidates take pixels as they are.
std::string candidate_recipe(const Model& model) {
  Settings entries = model.run_entries();
  entries.overlay(plain_pixels());
  return standalone_recipe(entries, "optimize");
}

// The shortest of many runs, taken in turns, since other work on the machine only ever adds time.
void report_speed(const Trial& original, const Trial& optimised, const Model& model, Size input) {
  double before = original.milliseconds();
  double after = optimised.milliseconds();
  const auto until = Clock::now() + std::chrono::milliseconds(500);
  do {
    for (int i = 0; i < 3; ++i) before = std::min(before, original.milliseconds());
    for (int i = 0; i < 3; ++i) after = std::min(after, optimised.milliseconds());
  } while (Clock::now() < until);
  say(fmt::format(
      "a run at {}x{} on one core of {} takes {:.2f} ms in float and {:.2f} ms in INT8: {:.2f} times the speed",
      input.width, input.height, model.file().backend().chip(), before, after, before / after));
  if (before < least_speedup * after)
    log(Level::warning, "warning: INT8 is no faster on this CPU; keep to the float model here");
}

int optimize(const std::vector<std::string>& operands, Settings& options) {
  require_footage(options);
  Settings settings = source_model_settings(operands[0], options);
  Model original(settings, all_families());
  check_model(original);
  const Product product("optimize",
                        options.has("output") ? options.text("output") : original.path().stem().string() + "_int8.xml",
                        {".xml", ".bin"}, original);
  const auto sources = options.list("calibrate");
  const auto footage = split_footage(sources, original, calibration_count, held_out_count);
  if (footage.held_out.empty()) throw Error("{} is too short to hold frames out for a check", fmt::join(sources, ", "));
  settings.set("precision", "full", "optimize");
  Model exact(settings, all_families());
  const Judge judge(exact, footage.held_out, options);

  const auto python = install(nncf, options) / "bin" / "python";
  say(original.summary());
  say(fmt::format("calibrating on {} frames of {}, and checking on {} others", footage.calibration.size(),
                  fmt::join(sources, ", "), footage.held_out.size()));
  const ScratchFolder work;
  write_job(work.path(), original, footage.calibration);
  const auto recipe = candidate_recipe(original);
  // Each line says what a candidate keeps in float. The files are numbered as the lines are, the fastest first.
  const auto lines = split(run_script(python, "quantise.py", {fs::absolute(work.path())}), "\n");
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto file = [&](const char* ending) { return work.path() / fmt::format("{}.{}", i, ending); };
    write_file(file("yaml"), [&](std::ostream& out) { out << recipe; });
    Model candidate(Settings(model_keys(), {{"file", file("xml")}}), all_families());
    const Trial trial = judge.trial(candidate);
    const auto [passes, text] = judge.judge(trial);
    say(fmt::format("{}: {}", lines[i], text));
    if (!passes) continue;
    const Frames first{footage.held_out[0]};
    report_speed({original, first, {}, ""}, trial, original, first[0].size);
    product.write({file("xml"), file("bin")}, recipe);
    return 0;
  }
  throw Error(
      "nothing was written: {} does not reach {:.0f}% agreement in INT8 on this footage; keep to the float model",
      original.name(), 100 * least_agreement);
}

}  // namespace

Command optimize_command() {
  const Keys own{
      {"calibrate", Kind::list, "",
       "A video or a folder of stills, like those that the model will see; may be repeated"},
      {"output", Kind::path, "", "The .xml file to write, with a .bin and a .yaml; MODEL_int8.xml here if not set"},
      {"threshold", Kind::number, "", "The least score that you will keep; a confident box scores 0.1 more", 0, 0.9},
      {"network", Kind::text, "", "Which model to take from an archive that holds several"},
      {"rewrite", Kind::flag, "true", "Whether a recognised graph may be cut to its raw heads and resized"},
  };
  return {"optimize", "Make an INT8 model for CPUs, calibrated and checked on your own footage",
          "MODEL",    1,
          1,          own + consent_keys() + recipe_keys(),
          optimize};
}

}  // namespace fovea::cli
