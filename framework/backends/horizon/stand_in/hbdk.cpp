// Runs the BPU's part of a real .bin or .hbm file in Horizon's hbdk-sim. A .bin is a Protobuf graph around an .hbm;
// of its other operators, only those that scale the outputs are understood here.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <sstream>
#include <utility>

#include "framework/backends/horizon/stand_in/models.hpp"
#include "framework/model/model_file.hpp"
#include "framework/support/error.hpp"
#include "framework/support/program.hpp"
#include "framework/support/protobuf.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"
#include "framework/tensor/convert.hpp"

namespace fovea::horizon::stand_in {
namespace {

using namespace protobuf;
using Json = nlohmann::json;

// Field numbers in a .bin.
constexpr int model_graph = 3;
constexpr int model_graphs = 5;
constexpr int model_notes = 6;
constexpr int notes_entry = 1;
constexpr int graph_node = 1;
constexpr int graph_name = 2;
constexpr int graph_constant = 3;
constexpr int graph_output = 5;
constexpr int port_name = 1;
constexpr int port_type = 2;
constexpr int type_side = 2;
constexpr int node_input = 1;
constexpr int node_output = 2;
constexpr int node_operator = 4;
constexpr int constant_floats = 2;
constexpr int constant_bytes = 5;
constexpr int constant_name = 8;

std::string text(std::string_view message, int number) {
  return std::string(first(message, number).bytes);
}

void run_tool(const char* tool, std::vector<std::string> words, const fs::path& folder) {
  words.insert(words.begin(), vendor_dir() / "horizon-sim" / tool);
  if (run_program(words, folder / "log", "install it with `fovea simulator x5`")) return;
  auto lines = split(read_file(folder / "log", largest_model), "\n");
  std::erase_if(lines,
                [](const std::string& line) { return line.starts_with("[HBRT] set") || line.starts_with("WARNING"); });
  throw Error("{} failed: {:.300}", tool, fmt::to_string(fmt::join(lines, " ")));
}

// An .hbm on disk, where the vendor's tools can read it.
struct Hbm {
  explicit Hbm(std::string_view bytes) {
    write_file(file, [&](std::ostream& out) { out << bytes; });
    run_tool("hbdk-disas", {"--json", file, "-o", folder.path() / "json"}, folder.path());
    models = Json::parse(read_file(folder.path() / "json", largest_model));
  }

  ScratchFolder folder;
  fs::path file = folder.path() / "model.hbm";
  Json models;
};

// The channels of an output are last unless the compiler has turned it.
void set_scales(Tensor& tensor, std::vector<float> scales, bool turned) {
  const auto count = std::ssize(scales);
  const int last = tensor.rank() - 1;
  if (std::ranges::count(scales, scales.at(0)) == count) scales.resize(1);
  const int axis = tensor.shape.at(1) == count && (turned || tensor.shape[last] != count) ? 1 : last;
  if (scales.size() > 1 && tensor.shape[axis] != count)
    throw Error("the scales of {} suit none of its axes", tensor.name);
  tensor.quantisation = {std::move(scales), {}, axis};
}

bool is_turned(const std::string& feature) {
  return feature.contains("nhwc2nchw");
}

Port read_input(const Json& feature) {
  const std::string name = feature.at("feature name");
  const auto valid = feature.at("valid dim").get<Shape>();
  const std::string source = feature.at("input source");
  if (source == "ddr" || valid.at(0) != 1 || valid.at(3) != 3) {
    throw Error("the simulator takes one NV12 picture, which the input {} is not; compile with input_type_rt: nv12",
                name);
  }
  return {dense_tensor(name, ElementType::u8, {1, valid[1] / 2 * 3, valid[2]}, nullptr).with_layout(Layout::nv12),
          source == "resizer" ? dnn::Source::resizer : dnn::Source::pyramid};
}

Port read_output(const Json& feature) {
  static const std::map<std::string, ElementType> types{{"int8", ElementType::i8},   {"uint8", ElementType::u8},
                                                        {"int16", ElementType::i16}, {"int32", ElementType::i32},
                                                        {"int64", ElementType::i64}, {"float32", ElementType::f32}};
  const std::string name = feature.at("feature name");
  const auto valid = feature.at("valid dim").get<Shape>();
  const std::string type = feature.at("element type name");
  if (!types.contains(type)) throw Error("its tensor {} is of the type {}", name, type);
  Port port{padded_tensor(name, types.at(type), valid, feature.at("aligned dim").get<Shape>(), nullptr)};
  const auto rank = feature.value("real dim num", 4);
  while (port.tensor.rank() > rank && port.tensor.shape[0] == 1) port.tensor = port.tensor.part(0, 0);
  auto scales = feature.value("scale values", std::vector<float>());
  if (scales.empty()) scales = Quantisation::by_shift(feature.value("shift values", std::vector<int>())).scale;
  if (std::ranges::count(scales, 1) != std::ssize(scales)) set_scales(port.tensor, scales, is_turned(name));
  return port;
}

// The file has some lines of comment, and then the valid numbers in order.
void read_numbers(const fs::path& folder, size_t index, const Tensor& tensor) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const char* ending = tensor.type == ElementType::f32 ? "_float.txt" : "_int.txt";
    if (!name.starts_with(fmt::format("hbdk_output{}_", index)) || !name.ends_with(ending)) continue;
    std::istringstream numbers(read_file(entry.path(), largest_model));
    for (std::string comment; numbers.peek() == '#';) std::getline(numbers, comment);
    Tensor plain = dense_tensor(tensor.name, tensor.type, tensor.shape, nullptr);
    std::vector<std::byte> bytes(plain.extent());
    plain.data = bytes.data();
    double number = 0;
    for (size_t at = 0; at < bytes.size() && numbers >> number; at += type_size(plain.type))
      store_element(number, plain.type, &bytes[at]);
    if (!numbers) break;
    Tensor unscaled = tensor;
    unscaled.quantisation = {};
    return convert(plain, unscaled);
  }
  throw Error("hbdk-sim did not write all of the output {}", tensor.name);
}

void simulate(const Hbm& hbm, const std::string& name, const Job& job) {
  const ScratchFolder folder;
  const Tensor picture = job.inputs[0].with_layout(Layout::none);
  const auto rows = picture.shape[1];
  const auto width = picture.shape[2];
  const auto pitch = (width + dnn::pitch_step - 1) / dnn::pitch_step * dnn::pitch_step;
  std::string bytes(rows * pitch, '\0');
  convert(picture, padded_tensor("", picture.type, picture.shape, {1, rows, pitch}, bytes.data()));
  const auto file = folder.path() / "picture.yuv";
  write_file(file, [&](std::ostream& out) { out << bytes; });
  std::vector<std::string> words{"-f", hbm.file, "-n", name, "-i", file, "-o", folder.path()};
  words.insert(words.end(),
               {"--yuv-size", fmt::format("{}x{}", rows / 3 * 2, width), "--yuv-stride", std::to_string(pitch)});
  if (job.region) {
    const auto [left, top, right, bottom] = *job.region;
    words.insert(words.end(), {"--yuv-roi-coord", fmt::format("{}x{}", top, left), "--yuv-roi-size",
                               fmt::format("{}x{}", bottom - top + 1, right - left + 1)});
  }
  run_tool("hbdk-sim", words, folder.path());
  for (size_t i = 0; i < job.outputs.size(); ++i) read_numbers(folder.path(), i, job.outputs[i]);
}

Model read_hbm_model(const std::shared_ptr<const Hbm>& hbm, const Json& description) {
  Model model{description.at("model name")};
  std::ranges::transform(description.at("input features"), std::back_inserter(model.inputs), read_input);
  std::ranges::transform(description.at("output features"), std::back_inserter(model.outputs), read_output);
  if (model.inputs.size() != 1)
    throw Error("the simulator takes one input, and {} has {}", model.name, model.inputs.size());
  model.run = std::make_shared<Model::Run>([hbm, name = model.name](const Job& job) { simulate(*hbm, name, job); });
  return model;
}

std::string_view constant(std::string_view graph, std::string_view name) {
  for (const auto& each : fields(graph, graph_constant)) {
    if (first(each.bytes, constant_name).bytes == name) return each.bytes;
  }
  throw Error("it is truncated, or has no {}", name);
}

// The compiler notes the scales of a Dequantize that it has removed, as "NAME: scale: [1, 2]; ...".
std::vector<float> noted_scales(std::string_view notes, const std::string& output) {
  for (const auto& entry : fields(notes, notes_entry)) {
    if (text(entry.bytes, 1) != fmt::format("NODE_{}_HzDequantize", output)) continue;
    const auto note = text(entry.bytes, 2);
    const size_t start = note.find("scale: [") + std::string_view("scale: ").size();
    return Json::parse(note.substr(start, note.find(']', start) + 1 - start));
  }
  return {};
}

// An .hbm has its own order and names for the outputs. A name starts like the graph's, or like the constant that holds
// its scales.
size_t find_feature(const std::vector<Port>& features, std::string_view graph, const Tensor& output) {
  std::vector starts{output.name + "_quantized"};
  for (const auto& each : fields(graph, graph_constant)) {
    const auto name = text(each.bytes, constant_name);
    if (name.ends_with("_x_scale") && floats(each.bytes, constant_floats) == output.quantisation.scale)
      starts.push_back(name.substr(0, name.size() - std::string_view("x_scale").size()));
  }
  for (const bool by_name : {false, true}) {
    const auto fits = [&](const Port& feature) {
      const auto begins = [&](const std::string& start) { return feature.tensor.name.starts_with(start); };
      return feature.tensor.shape == output.shape && (!by_name || std::ranges::any_of(starts, begins));
    };
    if (std::ranges::count_if(features, fits) == 1) return std::ranges::find_if(features, fits) - features.begin();
  }
  throw Error("cannot tell which of the BPU's outputs is {} {}", output.name, shape_text(output.shape));
}

// Each of the graph's outputs is a view of one of the BPU's, so the CPU has nothing to do.
Model read_graph(std::string_view graph, std::string_view notes) {
  const auto nodes = fields(graph, graph_node);
  const auto operator_of = [](const Field& node) { return text(node.bytes, node_operator); };
  std::vector<std::string> others;
  for (const Field& node : nodes) {
    const auto op = operator_of(node);
    if (&node == nodes.data() ? op != "BPU" : !op.ends_with("Dequantize")) others.push_back(op);
  }
  std::erase(others, "BPU");
  if (!others.empty() || std::ranges::count(nodes, "BPU", operator_of) != 1) {
    throw Error(
        "the simulator runs one part on the BPU, and this model has {} of them and, for the CPU, [{}]; it needs a "
        "board, or a cut before those",
        std::ranges::count(nodes, "BPU", operator_of), fmt::join(others, ", "));
  }
  const auto hbm = std::make_shared<const Hbm>(first(constant(graph, "PACKED_HBM_MODEL"), constant_bytes).bytes);
  Model model = read_hbm_model(hbm, hbm->models.at(0));
  model.name = text(graph, graph_name);
  model.inputs[0].tensor.name = text(nodes[0].bytes, node_input);
  const auto features = model.outputs;
  for (const Field& port : fields(graph, graph_output)) {
    Tensor output{.name = text(port.bytes, port_name),
                  .shape = integers(first(port.bytes, port_type).bytes, type_side)};
    auto& scales = output.quantisation.scale = noted_scales(notes, output.name);
    for (const Field& node : std::span(nodes).subspan(1)) {
      if (text(node.bytes, node_output) == output.name)
        scales = floats(constant(graph, fields(node.bytes, node_input).at(1).bytes), constant_floats);
    }
    Tensor& tensor = model.outputs[find_feature(features, graph, output)].tensor;
    const bool turned = is_turned(std::exchange(tensor.name, output.name));
    if (!scales.empty()) set_scales(tensor, scales, turned);
  }
  return model;
}

}  // namespace

std::vector<Model> read_models(const fs::path& file) {
  const auto bytes = read_file(file, largest_model);
  std::vector<Model> models;
  if (lower_case(file.extension().string()) == ".hbm") {
    const auto hbm = std::make_shared<const Hbm>(bytes);
    for (const Json& description : hbm->models) models.push_back(read_hbm_model(hbm, description));
    return models;
  }
  const auto notes = fields(bytes, model_notes);
  for (const Field& field : fields(bytes)) {
    if ((field.number != model_graph && field.number != model_graphs) || fields(field.bytes, graph_constant).empty())
      continue;
    models.push_back(read_graph(field.bytes, models.size() < notes.size() ? notes[models.size()].bytes : ""));
  }
  if (models.empty() || notes.empty()) throw Error("it is truncated, or is no model for a BPU");
  return models;
}

const char* version() {
  return "1.23.10";
}

int patience(int allowed) {
  return allowed;
}

}  // namespace fovea::horizon::stand_in
