#include "framework/model/ports.hpp"

#include <algorithm>

#include "framework/image/sample.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

size_t picture_among(const std::vector<Tensor>& inputs) {
  std::vector<Shape> shapes(inputs.size());
  std::ranges::transform(inputs, shapes.begin(), [](const Tensor& input) {
    return input.is_yuv() ? Shape{1, 3, input.shape[1], input.shape[2]} : input.shape;
  });
  return find_picture(shapes);
}

}  // namespace

Layout likely_layout(const Shape& shape) {
  if (shape.size() != 4) return Layout::none;
  for (const int channels : {3, 1}) {
    if (shape[1] == channels) return Layout::nchw;
    if (shape[3] == channels) return Layout::nhwc;
  }
  return Layout::none;
}

size_t find_picture(const std::vector<Shape>& shapes) {
  const auto likeness = [](const Shape& shape) {
    const auto has = [&](int channels) { return shape[shape.size() - 3] == channels || shape.back() == channels; };
    const int kind = shape.size() == 4 ? (has(3) ? 3 : (has(1) ? 1 : 0)) : (shape.size() == 3 && has(3) ? 2 : 0);
    double pixels = 1;
    for (size_t axis = 1; axis < shape.size(); ++axis)
      pixels *= shape[axis] < 0 ? largest_side : static_cast<double>(shape[axis]);
    return std::pair(kind, pixels);
  };
  return std::ranges::max_element(shapes, {}, likeness) - shapes.begin();
}

std::vector<Tensor> picture_first(std::vector<Tensor> inputs) {
  if (inputs.empty()) throw ConfigError(Fault::invalid_model, "the model takes no input");
  const auto found = inputs.begin() + static_cast<std::ptrdiff_t>(picture_among(inputs));
  std::rotate(inputs.begin(), found, found + 1);
  Tensor& picture = inputs[0];
  if (picture.is_yuv()) return inputs;
  const Tensor batched = picture.rank() == 3 ? picture.with_rank(4) : picture;
  const Layout layout = likely_layout(batched.shape);
  if (layout == Layout::none || picture.type == ElementType::other) {
    throw ConfigError("the model takes {} {}, not a picture with one or three channels", type_name(picture.type),
                      shape_text(picture.shape));
  }
  picture = batched.with_layout(layout).in_layout(Layout::nchw);
  return inputs;
}

Shape following_picture(Shape stated, std::int64_t batch, Size picture) {
  const bool like_picture = !stated.empty() && std::count(stated.begin() + 1, stated.end(), -1) == 2;
  const std::array sides{picture.height, picture.width};
  for (size_t axis = 0, next = 0; axis < stated.size(); ++axis) {
    if (stated[axis] < 0) stated[axis] = axis == 0 ? batch : (like_picture ? sides.at(next++) : 1);
  }
  return stated;
}

Shape given_shape(const std::string& name, const Shape& stated, const std::map<std::string, Shape>& given) {
  Shape shape = given.contains(name) ? given.at(name) : stated;
  if (!shape.empty() && shape[0] < 0) shape[0] = 1;
  const auto suits = [](auto side, auto own) { return side > 0 && (own < 0 || own == side); };
  if (stated.empty() || std::ranges::equal(shape, stated, suits)) return shape;
  throw ConfigError("the input {} is {}; give a shape that suits it in `shapes`", name, shape_text(stated));
}

Graph graph_of_ports(const fs::path& file, const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs) {
  const auto ordered = picture_first(inputs);
  Tensor picture = inputs[picture_among(inputs)];
  Graph graph{.batch = static_cast<int>(ordered[0].shape[0]),
              .input_size = picture_size(ordered[0]),
              .unbatched = picture.rank() == 3 && !picture.is_yuv(),
              .grey = !picture.is_yuv() && ordered[0].shape[1] == 1,
              .opaque = true,
              .metadata = {{"format", lower_case(file.extension().string())}}};
  if (picture.is_yuv()) {
    graph.colours = picture.layout == Layout::nv12 ? "nv12" : "nv21";
    picture.shape = {1, 3, graph.input_size.height, graph.input_size.width};
  }
  const auto add = [&](const Tensor& tensor) {
    Graph::Value value{.type = tensor.type, .shape = tensor.shape};
    if (graph.batch > 1 && tensor.rank() > 0 && tensor.shape[0] == graph.batch) value.shape[0] = 1;
    if (!tensor.quantisation.scale.empty()) value.step = std::ranges::max(tensor.quantisation.scale);
    graph.values.push_back(std::move(value));
    return Graph::Port{tensor.name, static_cast<int>(graph.values.size()) - 1};
  };
  graph.input = add(picture.with_rank(4));
  for (size_t i = 1; i < ordered.size(); ++i) graph.other_inputs.push_back(add(ordered[i]));
  for (const Tensor& output : outputs) graph.outputs.push_back(add(output));
  return graph;
}

std::vector<Tensor> without_data(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) tensor.data = nullptr;
  return tensors;
}

}  // namespace fovea
