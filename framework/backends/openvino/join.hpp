#pragma once

#include <cstdint>
#include <openvino/op/op.hpp>
#include <vector>

#include "framework/backends/openvino/layer_chain.hpp"
#include "framework/backends/openvino/silu_kernel.hpp"

namespace fovea::openvino {

// Everything that happens between two convolutions of a YOLO graph, as one pass over channels-last float32 tensors:
// SiLU, residual sums, upsampling, and splits and concatenations of channels. All its outputs hold the
// same values, each as floats or rounded to bytes.
class Join final : public ov::op::Op {
 public:
  OPENVINO_OP("Join", "fovea");

  enum Step : std::uint8_t {
    copy,
    silu,
    enlarge,  // to twice the width and height, by repeating pixels
    add,      // to the part before it, which is a SiLU
  };

  // Some channels of a tensor, and what is done to them. Parts follow each other in the result.
  struct Part {
    ov::Output<ov::Node> source;
    Step step;
    size_t first;
    size_t count;
    // A packed LayerChain, or null. If there is one, the source is its input, and the step applies to what it gives.
    std::shared_ptr<ov::Node> layer;
  };

  // The gain of each channel and then the zero point, for an output of bytes; empty for one of floats.
  using Rounding = std::vector<float>;

  Join() = default;
  Join(const std::vector<Part>& parts, std::vector<Rounding> outputs);

  [[nodiscard]] std::vector<Part> parts(const ov::OutputVector& inputs) const;
  [[nodiscard]] const std::vector<Rounding>& roundings() const { return roundings_; }

  void validate_and_infer_types() override;
  [[nodiscard]] std::shared_ptr<ov::Node> clone_with_new_inputs(const ov::OutputVector& inputs) const override;
  bool visit_attributes(ov::AttributeVisitor& visitor) override;
  [[nodiscard]] bool has_evaluate() const override { return true; }
  bool evaluate(ov::TensorVector& outputs, const ov::TensorVector& inputs) const override;

 private:
  // Some pixels of a part, and the channel of the outputs at which it starts.
  struct Piece {
    Step step;
    Rows<const float> in;
    Rows<const float> residual;
    size_t first_pixel;
    size_t pixels;
    size_t channel;
    size_t count;
  };

  void write(const Piece& piece, ov::TensorVector& outputs, const ov::Shape& shape) const;

  std::vector<std::int64_t> steps_;  // these five have an entry for each part
  std::vector<std::int64_t> firsts_;
  std::vector<std::int64_t> counts_;
  std::vector<std::int64_t> layer_inputs_;  // they follow the parts' own; 0 for none
  std::vector<std::shared_ptr<const LayerChain>> layers_;
  std::vector<Rounding> roundings_;
  std::vector<bool> repeats_;  // for each output, whether it equals the one before
};

}  // namespace fovea::openvino
