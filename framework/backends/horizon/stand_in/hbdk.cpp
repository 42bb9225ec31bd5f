// Runs the BPU's part of a real .bin or .hbm file in Horizon's hbdk-sim. A .bin is a Protobuf graph around an .hbm;
// of its other operators, only those that scale the outputs are understood here.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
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
  return feature.find("nhwc2nchw") != std::string::npos;
}

Port read_port(const Json& feature) {
  static const std::map<std::string, ElementType> types{{"int8", ElementType::i8},   {"uint8", ElementType::u8},
                                                        {"int16", ElementType::i16}, {"int32", ElementType::i32},
                                                        {"int64", ElementType::i64}, {"float32", ElementType::f32}};
  const std::string name = feature.at("feature name");
  const auto valid = feature.at("valid dim").get<Shape>();
  const auto source = feature.value("input source", "ddr");
  if (source != "ddr") {
    if (valid.at(0) != 1 || valid.at(3) != 3) throw Error("its input {} is not one picture in colour", name);
    return {dense_tensor(name, ElementType::u8, {1, valid[1] / 2 * 3, valid[2]}, nullptr).with_layout(Layout::nv12),
            source == "resizer" ? dnn::Source::resizer : dnn::Source::pyramid};
  }
  const std::string type = feature.at("element type name");
  if (!types.contains(type)) throw Error("its tensor {} is of the type {}", name, type);
  Port port{padded_tensor(name, types.at(type), valid, feature.at("aligned dim").get<Shape>(), nullptr)};
  auto scales = feature.value("scale values", std::vector<float>());
  if (scales.empty()) scales = Quantisation::by_shift(feature.value("shift values", std::vector<int>())).scale;
  if (std::ranges::count(scales, 1) != std::ssize(scales)) set_scales(port.tensor, scales, is_turned(name));
  return port;
}

// The file has some lines of comment, and then the valid numbers in order.
void read_output(const fs::path& folder, size_t index, const Tensor& tensor) {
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
  std::vector<std::string> files;
  std::vector<std::string> sizes;
  std::vector<std::string> pitches;
  for (Tensor input : job.inputs) {
    input.quantisation = {};
    Shape padded = input.shape;
    if (input.is_yuv()) padded[2] = (padded[2] + dnn::pitch_step - 1) / dnn::pitch_step * dnn::pitch_step;
    Tensor dense = padded_tensor("", input.type, input.shape, padded, nullptr);
    std::string bytes(dense.shape[0] * dense.strides[0], '\0');
    dense.data = reinterpret_cast<std::byte*>(bytes.data());
    convert(input.with_layout(Layout::none), dense);
    files.push_back(folder.path() / fmt::format("{}{}", files.size(), input.is_yuv() ? ".yuv" : ".bin"));
    write_file(files.back(), [&](std::ostream& out) { out << bytes; });
    sizes.push_back(input.is_yuv() ? fmt::format("{}x{}", input.shape[1] / 3 * 2, input.shape[2]) : "");
    pitches.push_back(input.is_yuv() ? std::to_string(padded[2]) : "");
  }
  const auto list = [](const std::vector<std::string>& items) { return fmt::to_string(fmt::join(items, ",")); };
  std::vector<std::string> words{"-f", hbm.file, "-n", name, "-i", list(files), "-o", folder.path()};
  if (std::ranges::any_of(job.inputs, &Tensor::is_yuv))
    words.insert(words.end(), {"--yuv-size", list(sizes), "--yuv-stride", list(pitches)});
  if (job.region) {
    const auto [left, top, right, bottom] = *job.region;
    words.insert(words.end(), {"--yuv-roi-coord", fmt::format("{}x{}", top, left), "--yuv-roi-size",
                               fmt::format("{}x{}", bottom - top + 1, right - left + 1)});
  }
  run_tool("hbdk-sim", words, folder.path());
  for (size_t i = 0; i < job.outputs.size(); ++i) read_output(folder.path(), i, job.outputs[i]);
}

Model read_hbm_model(const std::shared_ptr<const Hbm>& hbm, const Json& description) {
  Model model{description.at("model name")};
  std::ranges::transform(description.at("input features"), std::back_inserter(model.inputs), read_port);
  std::ranges::transform(description.at("output features"), std::back_inserter(model.outputs), read_port);
  model.run = std::make_shared<Model::Run>([hbm, name = model.name](const Job& job) { simulate(*hbm, name, job); });
  return model;
}

std::string_view constant(std::string_view graph, std::string_view name) {
  for (const auto& each : fields(graph, graph_constant)) {
    if (first(each.bytes, constant_name).bytes == name) return each.bytes;
  }
  throw Error("it has no {}", name);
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
  for (size_t i = 0; const Field& input : fields(nodes[0].bytes, node_input)) {
    Tensor& tensor = model.inputs.at(i++).tensor;
    tensor.name = input.bytes;
    if (!tensor.is_yuv()) throw Error("the simulator takes only NV12 into a .bin; compile it with input_type_rt: nv12");
  }
  for (size_t i = 0; const Field& output : fields(nodes[0].bytes, node_output)) {
    Tensor& tensor = model.outputs.at(i++).tensor;
    const bool turned = is_turned(std::exchange(tensor.name, output.bytes));
    auto scales = noted_scales(notes, tensor.name);
    for (const Field& node : nodes) {
      const auto inputs = fields(node.bytes, node_input);
      if (inputs.size() < 2 || inputs[0].bytes != output.bytes) continue;
      scales = floats(constant(graph, inputs[1].bytes), constant_floats);
      tensor.name = text(node.bytes, node_output);
    }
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
