#include "framework/backends/sophgo/stages.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/model/ports.hpp"
#include "framework/support/error.hpp"

namespace fovea::sophgo {
namespace {

std::vector<Tensor> to_tensors(const bm::Ports& ports, int count, const bm::Sides* shapes, const int* zeros,
                               bool are_inputs) {
  using enum bm::Type;
  static const std::map<bm::Type, ElementType> types{{f32, ElementType::f32}, {f16, ElementType::f16},
                                                     {i8, ElementType::i8},   {u8, ElementType::u8},
                                                     {i16, ElementType::i16}, {i32, ElementType::i32}};
  std::vector<Tensor> tensors;
  for (int i = 0; i < count; ++i) {
    if (!types.contains(ports.types[i])) {
      throw ConfigError(Fault::invalid_model,
                        "the tensor {} has bmrt's type {}, which Fovea cannot read; compile the model "
                        "without --quant_input and --quant_output",
                        ports.names[i], static_cast<int>(ports.types[i]));
    }
    Tensor& tensor =
        tensors.emplace_back(dense_tensor(ports.names[i], types.at(ports.types[i]), to_shape(shapes[i]), nullptr));
    if (are_inputs) tensor.layout = likely_layout(tensor.shape);
    const int zero = zeros != nullptr ? zeros[i] : 0;
    // bmrt multiplies by the scale on the way in too.
    if (ports.scales[i] != 1 || zero != 0)
      tensor.quantisation = {{are_inputs ? 1 / ports.scales[i] : ports.scales[i]}, {zero}};
  }
  return tensors;
}

}  // namespace

void reshape(Tensor& tensor, const Shape& shape) {
  tensor.shape = shape;
  tensor.strides = dense_tensor("", tensor.type, shape, nullptr).strides;
}

Shape to_shape(const bm::Sides& sides) {
  return {sides.sides.begin(), sides.sides.begin() + std::clamp(sides.rank, 0, 8)};
}

Stages::Stages(const bm::Net& net) : name_(net.name), dynamic_(net.is_dynamic) {
  for (int i = 0; i < net.stage_count; ++i) {
    stages_.push_back({to_tensors(net.inputs, net.input_count, net.stages[i].inputs, net.input_zeros, true),
                       to_tensors(net.outputs, net.output_count, net.stages[i].outputs, net.output_zeros, false)});
  }
  std::ranges::stable_sort(stages_, {}, [](const Launch& stage) {
    const Tensor& first = stage.inputs.at(0);
    const auto batch = first.rank() > 0 ? first.shape[0] : 1;
    return std::pair(first.extent() / batch, batch);
  });
}

Graph Stages::describe(const fs::path& file) const {
  Graph graph = graph_of_ports(file, stages_.back().inputs, stages_.back().outputs);
  graph.usual_batch = graph.batch;
  graph.free_size = dynamic_;
  for (const Launch& stage : stages_) {
    const Tensor picture = picture_first(stage.inputs)[0];
    if (picture_size(picture) != graph.input_size) {
      graph.free_size = true;
    } else if (picture.shape[0] != graph.usual_batch) {
      graph.batch = 0;
    }
  }
  if (graph.free_size) graph.batch = 0;
  return graph;
}

std::optional<Launch> Stages::with_shapes(const Launch& stage, const std::map<std::string, Shape>& shapes) const {
  Launch launch = stage;
  for (Tensor& input : launch.inputs) {
    if (!shapes.contains(input.name) || shapes.at(input.name) == input.shape) continue;
    const auto fits = [](auto side, auto most) { return side > 0 && side <= most; };
    if (!dynamic_ || !std::ranges::equal(shapes.at(input.name), input.shape, fits)) return std::nullopt;
    reshape(input, shapes.at(input.name));
  }
  return launch;
}

std::optional<Launch> Stages::with_pictures(const Launch& stage, Size size, int count) const {
  Tensor picture = picture_first(stage.inputs)[0];
  const auto batch = picture.shape[0];
  if (!dynamic_) return picture_size(picture) == size && batch >= count ? std::optional(stage) : std::nullopt;
  std::map<std::string, Shape> shapes;
  for (const Tensor& input : stage.inputs) {
    Shape& shape = shapes[input.name] = input.shape;
    if (shape.empty() || shape[0] != batch) continue;
    shape[0] = count;
    if (input.name != picture.name) continue;
    const size_t rows = input.layout == Layout::nhwc ? 1 : 2;
    shape.at(rows) = size.height;
    shape.at(rows + 1) = size.width;
  }
  return with_shapes(stage, shapes);
}

Launch Stages::launch(const Plan& plan, int count) const {
  std::vector<std::string> offers;
  for (const Launch& stage : stages_) {
    if (auto found = plan.as_is ? with_shapes(stage, plan.shapes) : with_pictures(stage, plan.input, count))
      return *found;
    offers.push_back(shapes_text(stage.inputs));
  }
  throw ConfigError("{} was compiled only for {}{}", name_, dynamic_ ? "shapes up to " : "", fmt::join(offers, " or "));
}

}  // namespace fovea::sophgo
