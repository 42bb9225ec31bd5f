#include "framework/backends/openvino/join.hpp"

#include <algorithm>
#include <openvino/core/attribute_visitor.hpp>

#include "framework/backends/openvino/silu_kernel.hpp"

namespace fovea::openvino {
namespace {

// `shape` is that of the output, whose sides are those of the input shifted left by `shift`.
void copy_pixels(Rows<const float> in, Rows<float> out, const ov::Shape& shape, size_t channels, size_t shift) {
  const size_t width = shape[2];
  for (size_t y = 0; y < shape[1]; ++y) {
    const float* row = in.data + ((y >> shift) * (width >> shift) * in.stride);
    for (size_t x = 0; x < width; ++x, out.data += out.stride)
      std::copy_n(row + ((x >> shift) * in.stride), channels, out.data);
  }
}

}  // namespace

Join::Join(const std::vector<Part>& parts, size_t outputs) : output_count_(static_cast<std::int64_t>(outputs)) {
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
  for (std::int64_t i = 0; i < output_count_; ++i) set_output_type(i, get_input_element_type(0), shape);
}

std::shared_ptr<ov::Node> Join::clone_with_new_inputs(const ov::OutputVector& inputs) const {
  std::vector<Part> parts;
  parts.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    parts.push_back(
        {inputs[i], static_cast<Step>(steps_[i]), static_cast<size_t>(firsts_[i]), static_cast<size_t>(counts_[i])});
  }
  return std::make_shared<Join>(parts, output_count_);
}

bool Join::visit_attributes(ov::AttributeVisitor& visitor) {
  visitor.on_attribute("steps", steps_);
  visitor.on_attribute("firsts", firsts_);
  visitor.on_attribute("counts", counts_);
  visitor.on_attribute("outputs", output_count_);
  return true;
}

bool Join::evaluate(ov::TensorVector& outputs, const ov::TensorVector& inputs) const {
  const auto part = [&](size_t i) -> Rows<const float> {
    return {inputs[i].data<const float>() + firsts_[i], inputs[i].get_shape()[3]};
  };
  Rows<float> out{outputs[0].data<float>(), outputs[0].get_shape()[3]};
  const size_t pixels = outputs[0].get_size() / out.stride;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (steps_[i] == add) continue;
    const auto in = part(i);
    if (steps_[i] == silu) {
      const bool adds = i + 1 < inputs.size() && steps_[i + 1] == add;
      silu_rows(in, adds ? part(i + 1) : Rows<const float>{}, out, pixels, counts_[i]);
    } else {
      copy_pixels(in, out, outputs[0].get_shape(), counts_[i], steps_[i] == enlarge ? 1 : 0);
    }
    out.data += counts_[i];
  }
  for (size_t i = 1; i < outputs.size(); ++i) {
    std::copy_n(outputs[0].data<float>(), outputs[0].get_size(), outputs[i].data<float>());
  }
  return true;
}

}  // namespace fovea::openvino
