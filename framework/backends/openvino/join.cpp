#include "framework/backends/openvino/join.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <openvino/core/attribute_visitor.hpp>
#include <openvino/op/constant.hpp>

namespace fovea::openvino {
namespace {

// `shape` is that of the output.
template <typename Out>
void enlarge_pixels(Rows<const float> in, Out out, const ov::Shape& shape, size_t channels) {
  const size_t width = shape[2];
  Out alternate = out;
  alternate.stride *= 2;
  for (size_t y = 0; y < shape[1]; ++y) {
    for (size_t x = 0; x < 2; ++x) {
      alternate.data = out.data + (((y * width) + x) * out.stride);
      copy_rows({in.data + (y / 2 * (width / 2) * in.stride), in.stride}, alternate, width / 2, channels);
    }
  }
}

// OpenVINO saves floats as text of six digits, so these go as the numbers that their bits are.
void visit_exactly(ov::AttributeVisitor& visitor, const std::string& name, std::vector<float>& values) {
  std::vector<std::int64_t> bits(values.size());
  std::ranges::transform(values, bits.begin(), [](float value) { return std::bit_cast<std::int32_t>(value); });
  visitor.on_attribute(name, bits);
  values.resize(bits.size());
  std::ranges::transform(bits, values.begin(),
                         [](std::int64_t word) { return std::bit_cast<float>(static_cast<std::int32_t>(word)); });
}

}  // namespace

Join::Join(const std::vector<Part>& parts, std::vector<Rounding> outputs) : roundings_(std::move(outputs)) {
  ov::OutputVector inputs(parts.size());
  for (const auto& [source, step, first, count, layer] : parts) {
    inputs[steps_.size()] = source;
    steps_.push_back(step);
    firsts_.push_back(static_cast<std::int64_t>(first));
    counts_.push_back(static_cast<std::int64_t>(count));
    layer_inputs_.push_back(layer ? std::ssize(inputs) : 0);
    if (layer) inputs.emplace_back(layer);
  }
  set_arguments(inputs);
  constructor_validate_and_infer_types();
}

void Join::validate_and_infer_types() {
  for (size_t i = layers_.size(); i < steps_.size(); ++i) {
    const auto* packed =
        layer_inputs_[i] > 0 ? ov::as_type<ov::op::v0::Constant>(get_input_node_ptr(layer_inputs_[i])) : nullptr;
    layers_.push_back(packed != nullptr ? std::make_shared<LayerChain>(
                                              std::span(packed->get_data_ptr<std::uint8_t>(), packed->get_byte_size()))
                                        : nullptr);
  }
  auto shape = get_input_partial_shape(0);
  if (layers_[0]) {
    const auto& form = layers_[0]->last_form();
    shape = ov::Shape{1, form.after(form.height), form.after(form.width), 0};
  }
  if (steps_[0] == enlarge) shape = {shape[0], shape[1] * 2, shape[2] * 2, 0};
  shape[3] = 0;
  for (size_t i = 0; i < steps_.size(); ++i) shape[3] += steps_[i] == add ? 0 : counts_[i];
  repeats_.resize(roundings_.size());
  for (size_t i = 0; i < roundings_.size(); ++i) {
    repeats_[i] = i > 0 && roundings_[i] == roundings_[i - 1];
    set_output_type(
        i, roundings_[i].empty() ? (layers_[0] ? ov::element::f32 : get_input_element_type(0)) : ov::element::u8,
        shape);
  }
}

std::vector<Join::Part> Join::parts(const ov::OutputVector& inputs) const {
  std::vector<Part> parts;
  parts.reserve(steps_.size());
  for (size_t i = 0; i < steps_.size(); ++i) {
    parts.push_back({inputs[i], static_cast<Step>(steps_[i]), static_cast<size_t>(firsts_[i]),
                     static_cast<size_t>(counts_[i]),
                     layer_inputs_[i] > 0 ? inputs[layer_inputs_[i]].get_node_shared_ptr() : nullptr});
  }
  return parts;
}

std::shared_ptr<ov::Node> Join::clone_with_new_inputs(const ov::OutputVector& inputs) const {
  return std::make_shared<Join>(parts(inputs), roundings_);
}

bool Join::visit_attributes(ov::AttributeVisitor& visitor) {
  visitor.on_attribute("steps", steps_);
  visitor.on_attribute("firsts", firsts_);
  visitor.on_attribute("counts", counts_);
  visitor.on_attribute("layers", layer_inputs_);
  auto outputs = static_cast<std::int64_t>(roundings_.size());
  visitor.on_attribute("outputs", outputs);
  roundings_.resize(outputs);
  for (size_t i = 0; i < roundings_.size(); ++i) visit_exactly(visitor, "rounding" + std::to_string(i), roundings_[i]);
  return true;
}

// An output that equals the one before it is left out.
void Join::write(const Piece& piece, ov::TensorVector& outputs, const ov::Shape& shape) const {
  const size_t channels = shape[3];
  const size_t start = (piece.first_pixel * channels) + piece.channel;
  const auto fill = [&](auto out) {
    if (piece.step == silu) {
      silu_rows(piece.in, piece.residual, out, piece.pixels, piece.count);
    } else if (piece.step == enlarge) {
      enlarge_pixels(piece.in, out, shape, piece.count);
    } else {
      copy_rows(piece.in, out, piece.pixels, piece.count);
    }
  };
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Rounding& rounding = roundings_[i];
    if (repeats_[i]) continue;
    if (rounding.empty()) {
      fill(Rows<float>{static_cast<float*>(outputs[i].data()) + start, channels});
      continue;
    }
    const ByteRows out{
        {static_cast<std::uint8_t*>(outputs[i].data()) + start, channels}, &rounding[piece.channel], rounding.back()};
    roundings_[0].empty()
        ? copy_rows({static_cast<float*>(outputs[0].data()) + start, channels}, out, piece.pixels, piece.count)
        : fill(out);
  }
}

bool Join::evaluate(ov::TensorVector& outputs, const ov::TensorVector& inputs) const {
  const ov::Shape& shape = outputs[0].get_shape();
  const size_t pixels = shape[0] * shape[1] * shape[2];
  const auto rows = [&](size_t i) -> Rows<const float> {
    return {inputs[i].data<const float>() + firsts_[i], inputs[i].get_shape()[3]};
  };
  size_t channel = 0;
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i] == add) continue;
    const bool adds = i + 1 < steps_.size() && steps_[i + 1] == add;
    const auto count = static_cast<size_t>(counts_[i]);
    Piece piece{static_cast<Step>(steps_[i]), {}, adds ? rows(i + 1) : Rows<const float>(), 0, pixels, channel, count};
    channel += count;
    if (!layers_[i]) {
      piece.in = rows(i);
      write(piece, outputs, shape);
      continue;
    }
    layers_[i]->run(inputs[i].data<const std::uint8_t>(), [&](const float* floats, size_t first, size_t some) {
      piece.in = {floats, count};
      piece.first_pixel = first;
      piece.pixels = some;
      write(piece, outputs, shape);
      if (adds) piece.residual.data += some * piece.residual.stride;
    });
  }
  for (size_t i = 1; i < outputs.size(); ++i) {
    if (repeats_[i]) std::memcpy(outputs[i].data(), outputs[i - 1].data(), outputs[i].get_byte_size());
  }
  return true;
}

}  // namespace fovea::openvino
