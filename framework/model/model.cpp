#include "framework/model/model.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/model/recognise.hpp"
#include "framework/model/rewrite_check.hpp"
#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/shared.hpp"

namespace fovea {
namespace {

Settings overlaid(Settings base, const Settings& top) {
  base.overlay(top);
  return base;
}

std::string fingerprint(const Settings& settings) {
  std::string text;
  for (const auto& key : settings.keys()) text += settings.text(key.name) + '\0';
  return text;
}

// One number if the channels agree.
std::string channels_text(const std::array<float, 3>& values) {
  const bool same = std::ranges::count(values, values[0]) == 3;
  return same ? fmt::format("{:g}", values[0]) : fmt::format("[{:g}]", fmt::join(values, ", "));
}

}  // namespace

const Keys& model_keys() {
  static const Keys keys =
      Keys{
          {.name = "file",
           .kind = Kind::name_or_path,
           .help = "A model file, a known name such as yolox-nano, or hf:OWNER/NAME",
           .other_name = "model"},
          {"network", Kind::text, "", "Which model to take from a file that holds several"},
          {"device", Kind::text, "auto",
           "Where the model runs, if not where its file suggests: cpu, gpu, npu, ort, cuda, tensorrt, bpu, bpu-sim, "
           "tpu, tpu-sim or nnie"},
          {"shape",
           Kind::choice,
           "auto",
           "The input shape: like the video's, the model's own, or the former for video only",
           0,
           0,
           {"auto", "video", "model"}},
          {"precision",
           Kind::choice,
           "auto",
           "float32, the device's faster default, or the latter for raw heads only",
           0,
           0,
           {"auto", "full", "reduced"}},
          {"batch", Kind::integer, "0",
           "The most views to run together; 0 for the file's own number, or the device's if that is free", 0,
           limits::largest_batch},
          {"rewrite", Kind::flag, "true", "Whether a recognised graph may be cut, resized and tuned"},
      } +
      recipe_keys();
  return keys;
}

std::shared_ptr<Model> Model::open(const Settings& settings, Families families) {
  const Settings own = overlaid(Settings(model_keys()), settings);
  return shared_by<Model>(fingerprint(own), own, families);
}

Model::Model(const Settings& settings, Families families)
    : located_(locate_model(settings.text("file"), settings.text("network"))),
      name_(
          settings.text("file").starts_with("hf:")
              ? settings.text("file")
              : (located_.known_recipe.empty() ? located_.file : fs::path(settings.text("file"))).filename().string()),
      file_(located_.file, settings.text("device"), located_.network),
      graph_(file_.graph()),
      info_(read_model_info(located_.file, graph_)),
      stated_(overlaid(stated_recipe(located_, file_.digest(), info_.recipe), settings)),
      family_(choose_family(name_, graph_, stated_, families)),
      entries_(complete_recipe(name_, graph_, stated_, family_)),
      run_entries_(entries_),
      recipe_(entries_),
      class_count_(family_.count_classes(graph_.output_tensors(), recipe_)),
      shape_choice_(settings.text("shape")),
      plan_{.input = graph_.input_size},

      scheduler_(Scheduler::of(file_.backend())) {
  plan_batch(settings);
  plan_rewrites(settings);
  plan_.step = [this](const Outputs& made, std::vector<Tensor>& wanted) { family_.step(made, recipe_, wanted); };
  check_size();
}

void Model::plan_batch(const Settings& settings) {
  const int wanted = settings.integer("batch");
  if (wanted > 0 && graph_.batch > 0 && wanted != graph_.batch) {
    throw ConfigError("{}: batch: {} takes exactly {} at once; export it with a free batch size",
                      settings.origin("batch"), name_, graph_.batch);
  }
  plan_.batch = wanted > 0 ? wanted : (graph_.batch > 0 ? graph_.batch : graph_.usual_batch);
  if (plan_.batch == 1) return;
  try {
    Plan sized = plan_;
    if (graph_.opaque && graph_.free_size) sized.input = recipe_.size;  // its sizes may have different batches
    for (const auto& output : file_.describe(sized).tensors) {
      if (output.rank() > 1 && output.shape[0] == plan_.batch) continue;
      throw Error("its output {} is {}, which does not start with that number", output.name, shape_text(output.shape));
    }
  } catch (const Error& error) {
    if (wanted == 0 && graph_.batch == 0) {
      plan_.batch = 1;
      return;
    }
    throw ConfigError("{} cannot run {} pictures at once: {}; use a batch size of 1", name_, plan_.batch, error.what());
  }
}

void Model::plan_rewrites(const Settings& settings) {
  const auto cut = settings.flag("rewrite") && plan_.batch == 1 && !graph_.opaque ? family_.cut(graph_) : std::nullopt;
  if (cut) {
    const Plan plan{.input = graph_.input_size, .cut = cut->outputs, .tune = true};
    const Recipe recipe(overlaid(entries_, cut->recipe));
    verdict_ = file_.verdict(fingerprint(entries_),
                             [&] { return check_rewrite(file_, family_, {plan_, recipe_}, {plan, recipe}); });
    if (verdict_.rewrite) {
      plan_ = plan;
      run_entries_.overlay(cut->recipe);
      recipe_ = recipe;
      step_ = std::max(step_, cut->largest_stride);
    }
  }
  // Boxes decoded inside a graph are too coarse in 16 bits, where 600 is followed by 604.
  const auto& precision = settings.text("precision");
  plan_.full_precision = precision == "full" || (precision == "auto" && !verdict_.rewrite);
}

void Model::check_size() const {
  const bool proportional = recipe_.fit == Fit::aspect;
  if (recipe_.size == graph_.input_size && !proportional) return;
  const char* key = proportional ? "input.fit" : "input.size";
  if (!verdict_.resize && !graph_.free_size) {
    throw ConfigError("{}: {}: {} takes only {}x{}; export it at the size you want", entries_.origin(key), key, name_,
                      graph_.input_size.width, graph_.input_size.height);
  }
  if (!proportional && (recipe_.size.width % step_ != 0 || recipe_.size.height % step_ != 0)) {
    throw ConfigError("{}: {}: the sides must be multiples of {}", entries_.origin(key), key, step_);
  }
}

std::vector<std::string> Model::all_labels() const {
  std::vector<std::string> labels(recipe_.first_class +
                                  std::max<size_t>(class_count_.value_or(0), recipe_.labels.size()));
  for (int class_id = 0; auto& label : labels) label = recipe_.label(class_id++);
  return labels;
}

std::string Model::rewrites() const {
  if (!verdict_.rewrite) return verdict_.reason.empty() ? "run as it is" : "run as it is (" + verdict_.reason + ")";
  if (!verdict_.resize) return "cut to its raw heads (" + verdict_.reason + ")";
  const bool shaped = shape_choice_ != "model" && recipe_.fit == Fit::letterbox;
  return shaped ? "cut to its raw heads and shaped like the video" : "cut to its raw heads";
}

std::string Model::summary() const {
  const auto& pixels = recipe_.pixels;
  auto line = fmt::format(
      "{}: {}, {}x{} {} {}, (pixel * {:g} - {}) / {}, {} on {} x{}", name_, family_.name(), recipe_.size.width,
      recipe_.size.height, graph_.colours.empty() ? entries_.text("input.order") : graph_.colours,
      entries_.text("input.fit"), pixels.scale, channels_text(pixels.mean), channels_text(pixels.deviation), rewrites(),
      file_.backend().device(), file_.backend().cores());
  if (!file_.detour().empty()) line += fmt::format(" ({})", file_.detour());
  if (batch() > 1) line += fmt::format(", in batches of up to {}", batch());
  if (entries_.has("decoder")) line += "; decoded by " + entries_.text("decoder");
  if (entries_.has("first_class") && !recipe_.labels.empty()) {
    line += fmt::format("; class {} is {}", recipe_.first_class, recipe_.labels[0]);
  }
  std::vector<std::string> guesses;
  for (const auto& [key, entry] : entries_.entries()) {
    if (entry.origin == assumed) guesses.push_back(key + '=' + entry.text);
  }
  if (!guesses.empty()) line += fmt::format("; assumed: {}", fmt::join(guesses, " "));
  return line;
}

std::string Model::flaw() const {
  // One scale for coordinates up to 640 has steps of 2.5.
  constexpr float coarsest_step = 0.05F;
  const bool has_scores = family_.finds() == FindingKind::objects && !entries_.has("activation") && !verdict_.rewrite;
  for (const auto& port : graph_.outputs) {
    const auto& output = graph_.values[port.value];
    const bool mixed = output.shape.size() == 3 && std::min(output.shape[1], output.shape[2]) > 4;
    if (!has_scores || !mixed || output.step <= coarsest_step) continue;
    return fmt::format(
        "{}: its output {} is rounded to steps of {:.2f}, so scores from 0 to 1 cannot be represented; quantise it "
        "again, leaving all after the last convolutions in float",
        name_, port.name, output.step);
  }
  return {};
}

std::string Model::doubt() const {
  const auto doubt = diagnosis_.doubt();
  return doubt.empty() ? doubt : name_ + ' ' + doubt;
}

View Model::view(const FrameGeometry& frame, Subject subject) const {
  return view(frame, Box::of(frame.upright()), subject);
}

View Model::view(const FrameGeometry& frame, const Box& region, Subject subject) const {
  const double aspect = frame.upright_pixel_aspect() * region.width() / region.height();
  Size input = recipe_.size;
  const bool like_video = shape_choice_ == "video" || (shape_choice_ == "auto" && subject == Subject::video);
  if (recipe_.fit == Fit::aspect) {
    input = proportional_shape(aspect, std::max(input.width, input.height), std::min(input.width, input.height));
  } else if (recipe_.fit == Fit::letterbox && like_video && verdict_.resize) {
    input = trimmed_shape(aspect, input, step_);
  }
  // The usual centre crop suits a photograph, but a region was chosen to be seen whole.
  const bool stretches =
      recipe_.fit == Fit::crop && region != Box::of(frame.upright()) && entries_.origin("input.fit") == assumed;
  return fit_view(frame, region, input, stretches ? Fit::stretch : recipe_.fit, recipe_.align, recipe_.crop);
}

Engine& Model::engine(Size input) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = engines_.find(input); found != engines_.end()) return found->second;
  Plan plan = plan_;
  plan.input = input;
  return engines_.try_emplace(input, file_, plan, *scheduler_).first->second;
}

}  // namespace fovea
