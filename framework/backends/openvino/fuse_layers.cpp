// Between a quantised convolution and its Join, a whole picture of floats is written and read again, and each of the
// two is a node with a cost of its own. So Join takes such convolutions in.
#include <cmath>
#include <openvino/op/add.hpp>
#include <openvino/op/constant.hpp>
#include <openvino/op/convert.hpp>
#include <openvino/op/convolution.hpp>
#include <openvino/op/fake_quantize.hpp>
#include <openvino/op/group_conv.hpp>
#include <openvino/op/multiply.hpp>
#include <openvino/op/transpose.hpp>
#include <optional>

#include "framework/backends/openvino/join.hpp"
#include "framework/backends/openvino/nodes.hpp"
#include "framework/backends/openvino/rewrites.hpp"

namespace fovea::openvino {
namespace {

namespace op = ov::op;

// What makes an input of a node, if both exist and it is of that type.
template <typename Op>
Op* maker(const ov::Node* reader, size_t input = 0) {
  return reader != nullptr ? dynamic_cast<Op*>(reader->get_input_node_ptr(input)) : nullptr;
}

struct Bytes {
  Value value;  // channels last
  float step;
  float zero;
};

// The bytes that a convolution reads: those of a Join, or the picture.
std::optional<Bytes> bytes_before(const ov::Node& convolution) {
  const auto* turn = maker<op::v1::Transpose>(&convolution);
  const auto* quantiser = maker<op::v0::FakeQuantize>(turn != nullptr ? turn : &convolution);
  const auto* widened = maker<op::v0::Convert>(quantiser);
  if (widened == nullptr || widened->get_input_element_type(0) != ov::element::u8 || quantiser->get_levels() != 256 ||
      (turn != nullptr && maker<Join>(widened) == nullptr))
    return std::nullopt;
  std::array<float, 4> bounds{};
  for (size_t i = 0; i < bounds.size(); ++i) {
    const auto bound = along_axis(quantiser->input_value(i + 1), 1, 0, 0);
    if (bound.empty()) return std::nullopt;
    bounds[i] = bound[0];
  }
  const float step = (bounds[3] - bounds[2]) / 255;
  const float zero = std::round(-bounds[2] / step);
  if (bounds[0] != 0 || bounds[1] != 255 || !(zero >= 0 && zero <= 255 && std::abs(zero + (bounds[2] / step)) < 0.01F))
    return std::nullopt;
  return Bytes{turn != nullptr ? widened->input_value(0) : channels_last(widened->input_value(0)), step, zero};
}

std::optional<ByteLayer::Form> form_of(const op::util::ConvolutionFwdPropBase& convolution, const ov::Shape& kernel) {
  const auto& in = convolution.get_input_shape(0);
  const size_t filters = convolution.get_output_shape(0)[1];
  const size_t side = kernel.back();
  const size_t stride = convolution.get_strides()[0];
  const auto pad = convolution.get_pads_begin()[0];
  const bool is_depthwise = kernel == ov::Shape{in[1], 1, 1, 3, 3};
  if (in[0] != 1 || filters % ByteLayer::lanes != 0 || pad < 0 ||
      !(is_depthwise || kernel == ov::Shape{filters, in[1], side, side}) || convolution.get_strides()[1] != stride ||
      convolution.get_dilations() != ov::Strides{1, 1} || convolution.get_pads_begin()[1] != pad ||
      convolution.get_pads_end() != convolution.get_pads_begin())
    return std::nullopt;
  const auto word = [](auto value) { return static_cast<std::uint32_t>(value); };
  return ByteLayer::Form{word(in[2]),  word(in[3]), word(in[1]), word(filters),     word(side),
                         word(stride), word(pad),   0,           word(is_depthwise)};
}

// Makes the part read the bytes before its convolution, if that is one for ByteLayer.
void take_in_layer(Join::Part& part) {
  const auto* turn = ov::as_type<op::v1::Transpose>(part.source.get_node());
  const auto* biased = maker<op::v1::Add>(turn);
  const auto* convolution =
      maker<op::util::ConvolutionFwdPropBase>(biased != nullptr ? static_cast<const ov::Node*>(biased) : turn);
  const auto* scaled = maker<op::v1::Multiply>(convolution, 1);
  const auto* weights = maker<op::v0::Constant>(maker<op::v0::Convert>(scaled));
  if (part.step != Join::silu || weights == nullptr || weights->get_element_type() != ov::element::i8) return;
  auto form = form_of(*convolution, weights->get_shape());
  const auto bytes = bytes_before(*convolution);
  if (!form || !bytes) return;
  auto scales = along_axis(scaled->input_value(1), form->filters, 0, weights->get_shape().size());
  const auto biases =
      biased != nullptr ? along_axis(biased->input_value(1), form->filters, 1, 4) : std::vector<float>(form->filters);
  if (scales.empty() || biases.empty()) return;
  for (float& scale : scales) scale *= bytes->step;
  form->zero = static_cast<std::uint32_t>(bytes->zero);
  auto packed = ByteLayer::pack(*form, weights->cast_vector<std::int8_t>(), scales, biases);
  part.source = bytes->value;
  // A Join that only runs layers for this one is taken in too.
  if (const auto* before = ov::as_type<Join>(part.source.get_node());
      before != nullptr && before->get_output_size() == 1) {
    if (const auto parts = before->parts(before->input_values()); parts.size() == 1 && parts[0].layer) {
      const auto earlier = ov::as_type_ptr<op::v0::Constant>(parts[0].layer)->get_vector<std::uint8_t>();
      packed = LayerChain::pack(earlier, before->roundings()[0], packed);
      part.source = parts[0].source;
    }
  }
  part.layer = op::v0::Constant::create(ov::element::u8, {packed.size()}, packed);
}

}  // namespace

void fuse_layers(ov::Model& model) {
  if (!ByteLayer::is_supported()) return;
  for (const auto& node : model.get_ordered_ops()) {
    const auto* join = ov::as_type<Join>(node.get());
    if (join == nullptr) continue;
    auto parts = join->parts(join->input_values());
    std::ranges::for_each(parts, take_in_layer);
    const auto fused = std::make_shared<Join>(parts, join->roundings());
    for (size_t i = 0; i < node->get_output_size(); ++i) node->output(i).replace(fused->output(i));
  }
}

}  // namespace fovea::openvino
