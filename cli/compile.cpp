// Fovea decides what to compile and how it is fed. python/compile_model.py then drives the vendor's compiler, and the
// two exchange files in a scratch folder.
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "cli/command.hpp"
#include "cli/conversion.hpp"
#include "cli/vendor_tools.hpp"
#include "framework/accuracy/agreement.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "pipelines/calibration.hpp"
#include "postprocess/families.hpp"

namespace fovea::cli {
namespace {

constexpr size_t calibration_count = 32;
constexpr double poor_agreement = 0.7;

constexpr VendorTool horizon{"horizon-compiler",
                             "Horizon's compiler from the Python packages rdkx5-yolo-mapper, dg-nn-toolkit and dgdk",
                             "with Python and PyTorch, about 400 MB to download, 1.5 GB on disk", horizon_licence};
constexpr VendorTool sophgo{"sophgo-compiler", "Sophgo's compiler from the Python package tpu-mlir",
                            "with Python and PyTorch, about 600 MB to download, 2.2 GB on disk", sophgo_licence};

// A name that vendors' tools can use for a file, and in a shell's command.
std::string plain_word(std::string name) {
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name.substr(0, 100);
}

void check_options(const Settings& options) {
  if (!options.has("target")) throw ConfigError("name the chip with --target x5 or --target bm1684x");
  require_footage(options);
  if (options.text("target") == "x5" && options.text("precision") != "int8") {
    throw ConfigError("--precision: the X5 computes in int8 only");
  }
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

// What the model finds in each frame, from a file of its outputs as float32.
std::vector<Findings> decode_saved(const fs::path& file, Outputs outputs, const Model& model) {
  std::string bytes = read_file(file, largest_model);
  std::vector<Findings> frames;
  for (size_t used = 0; used < bytes.size();) {
    for (auto& tensor : outputs.tensors) {
      tensor = dense_tensor(tensor.name, ElementType::f32, tensor.shape, bytes.data() + used);
      used += tensor.extent();
    }
    frames.push_back(signed_findings(outputs, model, model.family().usual_filter(model.recipe()), file.stem()));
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
  for (size_t i = 0; i < expected.size(); ++i) agreement.add(side_by_side(expected[i], found.at(i), outputs.input));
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
  const Model model(source_model_settings(operands[0], options), all_families());
  if (lower_case(model.path().extension().string()) != ".onnx") {
    throw ConfigError("{} cannot be compiled: it is not an .onnx file", model.name());
  }
  check_convertible(model, "compiled");
  const Outputs outputs = planned_outputs(model);
  if (x5 && (outputs.input.width % 2 != 0 || outputs.input.height % 2 != 0)) {
    throw ConfigError("{} cannot be compiled: the sides of an NV12 input must be even", model.name());
  }
  const std::string ending = x5 ? ".bin" : ".bmodel";
  const fs::path output = options.has("output")
                              ? options.text("output")
                              : fmt::format("{}_{}{}", model.path().stem().string(), options.text("target"), ending);
  const Product product("compile", output, {ending}, model);

  const auto frames = calibration_frames(options.text("calibrate"), model, calibration_count, Subject::still);
  const auto tools = install(x5 ? horizon : sophgo, options);
  say(model.summary());
  say(fmt::format("compiling for {} in {}, with {} frame{} of {}", options.text("target"), options.text("precision"),
                  frames.size(), frames.size() == 1 ? "" : "s", options.text("calibrate")));
  const ScratchFolder work;
  write_file(work.path() / "job.json", [&](std::ostream& file) { file << describe_job(model, outputs, options); });
  write_frames(work.path() / "frames.raw", frames);
  const auto notes = run_script(tools / "bin" / "python", "compile_model.py",
                                {fs::absolute(model.path()), fs::absolute(work.path()), tools.parent_path() / "logs"});

  for (const auto& note : split(notes, "\n")) log(Level::warning, "warning: " + note);
  report_agreement(work.path(), outputs, model, options);

  product.write({work.path() / "compiled"}, standalone_recipe(model.run_entries(), "compile"));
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
