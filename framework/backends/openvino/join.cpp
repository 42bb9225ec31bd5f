#include "framework/backends/openvino/join.hpp"

#include <cstring>
#include <openvino/core/attribute_visitor.hpp>

#include "framework/backends/openvino/silu_kernel.hpp"

namespace fovea::openvino {
namespace {

Rows<float> from_channel(Rows<float> rows, size_t channel) {
  return {rows.data + channel, rows.stride};
}

ByteRows from_channel(ByteRows rows, size_t channel) {
  return {{rows.data + channel, rows.stride}, rows.gains + channel, rows.zero};
}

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

}  // namespace

Join::Join(const std::vector<Part>& parts, std::vector<Rounding> outputs) : roundings_(std::move(outputs)) {
  ov::OutputVector sources;
  for (const auto& [source, step, first, count] : parts) {
    sources.push_back(source);
    steps_.push_back(step);
    firsts_.push_back(static_cast<std::int64_t>(first));
    counts_.push_back(static_cast<std::int64_t>(count));
  }
  set_arguments(sources);
  constructor_validate_and_infer_types();
}

void Join::validate_and_infer_types() {
  auto shape = get_input_partial_shape(0);
  if (steps_[0] == enlarge) shape = {shape[0], shape[1] * 2, shape[2] * 2, 0};
  shape[3] = 0;
  for (size_t i = 0; i < steps_.size(); ++i) shape[3] += steps_[i] == add ? 0 : counts_[i];
  for (size_t i = 0; i < roundings_.size(); ++i) {
    set_output_type(i, roundings_[i].empty() ? get_input_element_type(0) : ov::element::u8, shape);
  }
}

std::shared_ptr<ov::Node> Join::clone_with_new_inputs(const ov::OutputVector& inputs) const {
  std::vector<Part> parts;
  parts.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    parts.push_back(
        {inputs[i], static_cast<Step>(steps_[i]), static_cast<size_t>(firsts_[i]), static_cast<size_t>(counts_[i])});
  }
  return std::make_shared<Join>(parts, roundings_);
}

bool Join::visit_attributes(ov::AttributeVisitor& visitor) {
  visitor.on_attribute("steps", steps_);
  visitor.on_attribute("firsts", firsts_);
  visitor.on_attribute("counts", counts_);
  auto outputs = static_cast<std::int64_t>(roundings_.size());
  visitor.on_attribute("outputs", outputs);
  roundings_.resize(outputs);
  for (size_t i = 0; i < roundings_.size(); ++i) visitor.on_attribute("rounding" + std::to_string(i), roundings_[i]);
  return true;
}

template <typename Out>
void Join::fill(const ov::TensorVector& inputs, Out out, const ov::Shape& shape) const {
  const auto part = [&](size_t i) -> Rows<const float> {
    return {inputs[i].data<const float>() + firsts_[i], inputs[i].get_shape()[3]};
  };
  const size_t pixels = ov::shape_size(shape) / out.stride;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (steps_[i] == add) continue;
    if (steps_[i] == silu) {
      const bool adds = i + 1 < inputs.size() && steps_[i + 1] == add;
      silu_rows(part(i), adds ? part(i + 1) : Rows<const float>{}, out, pixels, counts_[i]);
    } else if (steps_[i] == enlarge) {
      enlarge_pixels(part(i), out, shape, counts_[i]);
    } else {
      copy_rows(part(i), out, pixels, counts_[i]);
    }
    out = from_channel(out, counts_[i]);
  }
}

bool Join::evaluate(ov::TensorVector& outputs, const ov::TensorVector& inputs) const {
  const ov::Shape& shape = outputs[0].get_shape();
  const size_t channels = shape[3];
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Rounding& rounding = roundings_[i];
    if (i > 0 && rounding == roundings_[i - 1]) {
      std::memcpy(outputs[i].data(), outputs[i - 1].data(), outputs[i].get_byte_size());
    } else if (rounding.empty()) {
      fill(inputs, Rows<float>{outputs[i].data<float>(), channels}, shape);
    } else {
      const ByteRows out{{outputs[i].data<std::uint8_t>(), channels}, rounding.data(), rounding.back()};
      roundings_[0].empty()
          ? copy_rows({outputs[0].data<float>(), channels}, out, ov::shape_size(shape) / channels, channels)
          : fill(inputs, out, shape);
    }
  }
  return true;
}

}  // namespace fovea::openvino
