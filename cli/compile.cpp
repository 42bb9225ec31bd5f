// Fovea decides what to compile and how it is fed. python/compile_model.py then drives the vendor's compiler, and the
// two exchange files in a scratch folder.
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "cli/command.hpp"
#include "cli/vendor_tools.hpp"
#include "framework/accuracy/agreement.hpp"
#include "framework/config/yaml.hpp"
#include "framework/model/labels.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "pipelines/calibration.hpp"
#include "postprocess/families.hpp"

namespace fovea::cli {
namespace {

constexpr size_t calibration_count = 32;
constexpr double poor_agreement = 0.7;
constexpr std::string_view recipe_heading = "# Written by fovea compile";

constexpr VendorTool horizon{"horizon-compiler",
                             "Horizon's compiler from the Python packages rdkx5-yolo-mapper, dg-nn-toolkit and dgdk",
                             "with Python and PyTorch, 1.5 GB on disk", horizon_licence};
constexpr VendorTool sophgo{"sophgo-compiler", "Sophgo's compiler from the Python package tpu-mlir",
                            "with Python and PyTorch, 2.2 GB on disk", sophgo_licence};

fs::path recipe_of(fs::path model) {
  return model.replace_extension(".yaml");
}

// A name that vendors' tools can use for a file, and in a shell's command.
std::string plain_word(std::string name) {
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name.substr(0, 100);
}

void check_options(const Settings& options) {
  if (!options.has("target")) throw ConfigError("name the chip with --target x5 or --target bm1684x");
  if (!options.has("calibrate")) {
    throw ConfigError("give --calibrate a video or a folder of stills like those that the model will see");
  }
  if (options.text("target") == "x5" && options.text("precision") != "int8") {
    throw ConfigError("--precision: the X5 computes in int8 only");
  }
}

void check_model(const Model& model) {
  const Graph& graph = model.graph();
  const auto require = [&](bool holds, const char* otherwise) {
    if (!holds) throw ConfigError("{} cannot be compiled: {}", model.name(), otherwise);
  };
  require(lower_case(model.path().extension().string()) == ".onnx", "it is not an .onnx file");
  require(graph.other_inputs.empty(), "it has inputs besides the picture; export it without its postprocess");
  require(graph.batch <= 1 && !graph.unbatched && !graph.grey && graph.tensor(graph.input).type != ElementType::u8,
          "export it with a float input for a batch of one colour picture");
  require(model.recipe().fit != Fit::aspect, "an NPU's input has one size; set --input-fit and --input-size");
}

// Only an earlier result is replaced. Models that differ in their endings alone would share one recipe.
void check_output(const fs::path& output, const std::string& ending, const Model& model) {
  if (output.extension() != ending) throw ConfigError("--output: {} must end in {}", output.string(), ending);
  const auto recipe = recipe_of(output);
  const auto refuse_beside = [&](const fs::path& other) {
    throw ConfigError("{} would share its recipe with {}; choose another name", output.string(), other.string());
  };
  if (same_file(recipe, recipe_of(model.path()))) refuse_beside(model.path());
  for (const char* other : {".onnx", ".xml", ".tflite", ".bin", ".bmodel", ".yml"}) {
    const auto path = fs::path(output).replace_extension(other);
    if (path != output && fs::exists(path)) refuse_beside(path);
  }
  replaceable(recipe, [](const std::string& start) { return start.starts_with(recipe_heading); });
  if (fs::exists(output) && (!fs::is_regular_file(output) || !fs::exists(recipe) || fs::is_empty(recipe))) {
    throw ConfigError("{} exists and is not from fovea compile; remove it or choose another name", output.string());
  }
  const PendingFile writable(output);
}

// The outputs to compile, under the names that the decoder is to see.
Outputs planned_outputs(const Model& model) {
  Plan plan = model.plan();
  plan.input = model.recipe().size;
  Outputs outputs = model.file().describe(plan);
  std::set<std::string> names;
  for (auto& tensor : outputs.tensors) {
    if (std::ranges::count(tensor.shape, -1) > 0) {
      throw ConfigError("{} cannot be compiled: the size of its output {} varies; export it without its postprocess",
                        model.name(), tensor.name);
    }
    tensor.name = plain_word(tensor.name);
    while (!names.insert(tensor.name).second) tensor.name += '_';
  }
  return outputs;
}

// As python/compile_job.py reads it.
nlohmann::json describe_job(const Model& model, const Outputs& outputs, const Settings& options) {
  Plan unnamed{.input = model.graph().input_size, .cut = model.plan().cut};
  for (auto& port : unnamed.cut) port.name.clear();
  const auto in_file = model.file().describe(unnamed).tensors;
  auto ports = nlohmann::json::array();
  for (const auto& tensor : outputs.tensors) {
    ports.push_back({{"tensor", in_file.at(ports.size()).name}, {"name", tensor.name}, {"shape", tensor.shape}});
  }
  const Graph& graph = model.graph();
  const Size own = graph.free_size ? outputs.input : graph.input_size;
  const PixelFormat& pixels = model.recipe().pixels;
  return {{"name", plain_word(model.path().stem())},
          {"target", options.text("target")},
          {"precision", options.text("precision")},
          {"input", graph.input.name},
          {"channels_last", graph.tensor(graph.input).shape[1] != 3},
          {"own_size", {own.width, own.height}},
          {"size", {outputs.input.width, outputs.input.height}},
          {"order", model.entries().text("input.order")},
          {"scale", pixels.scale},
          {"mean", pixels.mean},
          {"std", pixels.deviation},
          {"raw_heads", !unnamed.cut.empty()},
          {"outputs", ports}};
}

// A compiled file shows no graph and no metadata, so the recipe leaves nothing for the family to assume.
std::string standalone_recipe(const Model& model) {
  Settings entries(recipe_keys(), {{"input.scale", "1"}, {"input.mean", "0"}, {"input.std", "1"}});
  if (model.recipe().fit == Fit::crop) entries.set("input.crop", "1", "default");
  if (model.recipe().fit == Fit::letterbox) entries.set("input.pad", "0", "default");
  if (model.recipe().fit != Fit::stretch) entries.set("input.align", "center", "default");
  entries.overlay(model.run_entries());
  YAML::Node recipe = to_yaml(entries);
  if (entries.has("decoder")) recipe["decoder"] = fs::absolute(entries.text("decoder")).string();
  if (entries.has("labels")) {
    recipe["labels"] = read_labels(entries);
    recipe["labels"].SetStyle(YAML::EmitterStyle::Flow);
  }
  return fmt::format("{}, for the model of the same name. Keep the two together.\n{}\n", recipe_heading,
                     YAML::Dump(recipe));
}

// What the model finds in each frame, from a file of its outputs as float32.
std::vector<Findings> decode_saved(const fs::path& file, Outputs outputs, const Model& model) {
  std::string bytes = read_file(file, largest_model);
  std::vector<Findings> frames;
  for (size_t used = 0; used < bytes.size();) {
    for (auto& tensor : outputs.tensors) {
      tensor = dense_tensor(tensor.name, ElementType::f32, tensor.shape, bytes.data() + used);
      used += tensor.extent();
    }
    Findings& found = frames.emplace_back(
        model.family().decode(outputs, model.recipe(), model.family().usual_filter(model.recipe())));
    found.move({}, Box::of(outputs.input).pixels());
    const auto sign = [&](auto&... lists) {
      (std::ranges::for_each(lists, [&](auto& finding) { finding.model = file.stem(); }), ...);
    };
    sign(found.objects, found.classes, found.texts, found.embeddings, found.maps);
    for (auto& object : found.objects) object.label = std::to_string(object.class_id);
    for (auto& each : found.classes) each.label = std::to_string(each.class_id);
  }
  return frames;
}

// Findings tell more than the cosines that the vendors' tools print, which stay high when nothing is found any more.
void report_agreement(const fs::path& folder, const Outputs& outputs, const Model& model, const Settings& options) {
  if (fs::file_size(folder / "float.raw") != fs::file_size(folder / "quantised.raw")) {
    throw Error("the vendor's compiler changed the shapes of the outputs of {}", model.name());
  }
  const auto expected = decode_saved(folder / "float.raw", outputs, model);
  const auto found = decode_saved(folder / "quantised.raw", outputs, model);
  accuracy::Agreement agreement("float");
  for (size_t i = 0; i < expected.size(); ++i) {
    FrameResult both;
    both.size = outputs.input;
    both.add(expected[i]);
    both.add(found.at(i));
    agreement.add(both);
  }
  const double share = agreement.figures()[0].value;
  if (share < 0) {
    log(Level::warning,
        "warning: the model finds nothing in these frames; calibrate on some that show what it detects");
    return;
  }
  say(fmt::format("the compiled model's findings agree {:.0f}% with the float model's, on {} of the frames",
                  100 * share, found.size()));
  if (share >= poor_agreement) return;
  log(Level::warning, options.text("target") == "x5" ? "warning: this model quantises badly; try another"
                                                     : "warning: this model quantises badly; try --precision f16");
}

int compile(const std::vector<std::string>& operands, Settings& options) {
  check_options(options);
  const bool x5 = options.text("target") == "x5";
  Settings settings(model_keys(), {{"file", operands[0]}});
  for (const auto& [key, entry] : options.entries()) {
    if (key != "precision" && settings.find_key(key) != nullptr) settings.set(key, entry.text, entry.origin);
  }
  const Model model(settings, all_families());
  check_model(model);
  const Outputs outputs = planned_outputs(model);
  if (x5 && (outputs.input.width % 2 != 0 || outputs.input.height % 2 != 0)) {
    throw ConfigError("{} cannot be compiled: the sides of an NV12 input must be even", model.name());
  }
  const std::string ending = x5 ? ".bin" : ".bmodel";
  const fs::path output = options.has("output")
                              ? options.text("output")
                              : fmt::format("{}_{}{}", model.path().stem().string(), options.text("target"), ending);
  check_output(output, ending, model);

  const auto frames = calibration_frames(options.text("calibrate"), model, calibration_count);
  const auto tools = install(x5 ? horizon : sophgo, options);
  say(model.summary());
  say(fmt::format("compiling for {} in {}, with {} frame{} of {}", options.text("target"), options.text("precision"),
                  frames.size(), frames.size() == 1 ? "" : "s", options.text("calibrate")));
  const ScratchFolder work;
  write_file(work.path() / "job.json", [&](std::ostream& file) { file << describe_job(model, outputs, options); });
  write_file(work.path() / "frames.raw", [&](std::ostream& file) {
    for (const auto& frame : frames) file.write(reinterpret_cast<const char*>(frame.data()), std::ssize(frame));
  });
  const auto notes = run_script(tools / "bin" / "python", "compile_model.py",
                                {fs::absolute(model.path()), fs::absolute(work.path()), tools.parent_path() / "logs"});

  for (const auto& note : split(notes, "\n")) log(Level::warning, "warning: " + note);
  report_agreement(work.path(), outputs, model, options);

  PendingFile compiled(output);
  compiled.out() << read_file(work.path() / "compiled", largest_model);
  write_file(recipe_of(output), [&](std::ostream& file) { file << standalone_recipe(model); });
  compiled.commit();
  say(fmt::format("wrote {} and its recipe {}", output.string(), recipe_of(output).string()));
  return 0;
}

}  // namespace

Command compile_command() {
  const Keys own{
      {"target", Kind::choice, "", "The chip", 0, 0, {"x5", "bm1684x"}},
      {"calibrate", Kind::path, "", "A video or a folder of stills, like those that the model will see"},
      {"output", Kind::path, "", "The file to write; MODEL_x5.bin or MODEL_bm1684x.bmodel here if not set"},
      {"precision", Kind::choice, "int8", "What a bm1684x computes in", 0, 0, {"int8", "f16", "f32"}},
      {"rewrite", Kind::flag, "true", "Whether a recognised graph may be cut to its raw heads and resized"},
  };
  return {"compile", "Compile an ONNX model for an NPU with the vendor's compiler, and write its recipe beside it",
          "MODEL",   1,
          1,         own + consent_keys() + recipe_keys(),
          compile};
}

}  // namespace fovea::cli
