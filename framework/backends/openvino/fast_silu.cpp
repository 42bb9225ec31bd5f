// The SiLU that oneDNN fuses into a float32 convolution takes about 20 cycles a vector, which is a third of the time of
// YOLOX-nano. Join takes about 5, but the CPU plugin gives a custom operation only plain row-major tensors. Its
// convolutions keep channels last in memory, so Join stands between transposes, which the plugin then finds to be no
// work. It finds that only for a transpose with one reader: hence one output of Join for each reader.
// In a quantised graph the fused SiLU takes half the time, and Join then also rounds to the next convolution's bytes.
#include <algorithm>
#include <cmath>
#include <map>
#include <openvino/core/op_extension.hpp>
#include <openvino/op/add.hpp>
#include <openvino/op/concat.hpp>
#include <openvino/op/constant.hpp>
#include <openvino/op/convert.hpp>
#include <openvino/op/convolution.hpp>
#include <openvino/op/fake_quantize.hpp>
#include <openvino/op/group_conv.hpp>
#include <openvino/op/matmul.hpp>
#include <openvino/op/multiply.hpp>
#include <openvino/op/sigmoid.hpp>
#include <openvino/op/split.hpp>
#include <openvino/op/swish.hpp>
#include <openvino/op/util/interpolate_base.hpp>
#include <openvino/op/variadic_split.hpp>
#include <optional>
#include <set>

#include "framework/backends/openvino/join.hpp"
#include "framework/backends/openvino/nodes.hpp"
#include "framework/backends/openvino/rewrites.hpp"

namespace fovea::openvino {
namespace {

namespace op = ov::op;
using Parts = std::vector<Join::Part>;

bool is_convolution(const ov::Node* node) {
  return ov::is_type<op::v1::Convolution>(node) || ov::is_type<op::v1::GroupConvolution>(node);
}

Join::Part whole(const Value& value, Join::Step step) {
  return {value, step, 0, value.get_shape()[1]};
}

// The x of SiLU(x), if x comes from a convolution.
std::optional<Value> silu_input(const ov::Node& node) {
  std::optional<Value> x;
  if (ov::is_type<op::v4::Swish>(&node) && node.get_input_size() == 1) x = node.input_value(0);
  for (size_t i = 0; i < 2 && ov::is_type<op::v1::Multiply>(&node); ++i) {
    const auto* gate = node.get_input_node_ptr(i);
    if (ov::is_type<op::v0::Sigmoid>(gate) && gate->input_value(0) == node.input_value(1 - i)) x = gate->input_value(0);
  }
  if (!x) return x;
  const ov::Node* maker = x->get_node();
  return is_convolution(ov::is_type<op::v1::Add>(maker) ? maker->get_input_node_ptr(0) : maker) ? x : std::nullopt;
}

bool repeats_pixels(const ov::Node& node) {
  using Resize = op::util::InterpolateBase;
  const auto* resize = dynamic_cast<const Resize*>(&node);
  if (resize == nullptr) return false;
  const auto& how = resize->get_attrs();
  const auto& in = node.get_input_shape(0);
  return how.mode == Resize::InterpolateMode::NEAREST && how.nearest_mode == Resize::NearestMode::FLOOR &&
         how.coordinate_transformation_mode == Resize::CoordinateTransformMode::ASYMMETRIC &&
         node.get_output_shape(0) == ov::Shape{1, in[1], 2 * in[2], 2 * in[3]};
}

// How the node rounds its input to bytes that have one scale and one zero point; empty if it does not.
Join::Rounding rounding_of(const ov::Node& node) {
  const auto* quantiser = ov::as_type<const op::v0::FakeQuantize>(&node);
  if (quantiser == nullptr || quantiser->get_levels() != 256) return {};
  if (!node.get_input_shape(3).empty() || !node.get_input_shape(4).empty()) return {};
  const size_t channels = node.get_input_shape(0)[1];
  const auto low = along_axis(node.input_value(1), channels, 1, 4);
  const auto high = along_axis(node.input_value(2), channels, 1, 4);
  if (low.empty() || high.empty()) return {};
  Join::Rounding rounding(channels + 1, std::round(255 * low[0] / (low[0] - high[0])));
  for (size_t c = 0; c < channels; ++c) {
    rounding[c] = 255 / (high[c] - low[c]);
    if (!(std::abs((low[c] * rounding[c]) + rounding.back()) < 0.01F)) return {};
  }
  return rounding;
}

// What `quantiser` gives, from bytes that are rounded already. The plugin computes in 8 bits only after a FakeQuantize,
// and removes one that leaves its input as it is, unless a transpose comes before it.
Value restored(const Value& bytes, const ov::Node& quantiser) {
  return node<op::v0::FakeQuantize>(node<op::v0::Convert>(bytes, ov::element::f32), number(0), number(255),
                                    quantiser.input_value(3), quantiser.input_value(4), 256);
}

struct Reader {
  ov::Node* node;
  size_t input;
  Join::Rounding rounding;
  std::shared_ptr<ov::Node> quantiser;  // between the value and the input, if there is a rounding
};

class Rewriter {
 public:
  // Notes which values Join can make. Call it for the nodes in order.
  void plan(const std::shared_ptr<ov::Node>& node) {
    if (node->is_dynamic() || node->get_output_size() == 0 || node->get_output_shape(0).size() != 4) return;
    const auto inputs = node->input_values();
    const bool follows_join = std::ranges::any_of(inputs, [&](const Value& input) { return joined_.contains(input); });
    if (const auto x = silu_input(*node)) {
      joined_[node->output(0)] = {whole(*x, Join::silu)};
    } else if (follows_join && repeats_pixels(*node)) {
      joined_[node->output(0)] = {whole(inputs[0], Join::enlarge)};
    } else if (follows_join && ov::is_type<op::v1::Add>(node) && inputs[0].get_shape() == inputs[1].get_shape()) {
      plan_sum(node->output(0), inputs[1], inputs[0]);
      plan_sum(node->output(0), inputs[0], inputs[1]);
    } else if (follows_join && ov::is_type<op::v0::Concat>(node) && differs_in_channels(node->output(0), inputs[0])) {
      auto& parts = joined_[node->output(0)];
      for (const auto& input : inputs) std::ranges::copy(take(input), std::back_inserter(parts));
    } else if (follows_join && (ov::is_type<op::v1::Split>(node) || ov::is_type<op::v1::VariadicSplit>(node)) &&
               differs_in_channels(inputs[0], node->output(0))) {
      size_t first = 0;
      for (const auto& piece : node->outputs()) {
        joined_[piece] = {{inputs[0], Join::copy, first, piece.get_shape()[1]}};
        first += piece.get_shape()[1];
      }
    }
    if (joined_.contains(node->output(0))) replaced_.insert(node.get());
  }

  // Puts Join in place of the node. Call it for the nodes in order, after planning them all.
  void replace(const std::shared_ptr<ov::Node>& node) {
    for (const auto& value : node->outputs()) {
      if (!joined_.contains(value)) continue;
      auto parts = joined_.at(value);
      for (auto& part : parts) {
        part.source = made_.contains(part.source) ? made_.at(part.source) : channels_last(part.source);
      }
      const auto readers = readers_of(value);
      const bool is_source = std::ranges::any_of(
          value.get_target_inputs(), [&](const auto& reader) { return replaced_.contains(reader.get_node()); });
      // Later Joins read the first output, as floats.
      std::vector<Join::Rounding> outputs(readers.empty() || (is_source && readers[0].quantiser) ? 1 : 0);
      size_t output = outputs.size();
      std::ranges::transform(readers, std::back_inserter(outputs), &Reader::rounding);
      const auto join = std::make_shared<Join>(parts, outputs);
      made_[value] = join->output(0);
      for (const auto& reader : readers) {
        const Value given = reader.quantiser ? restored(join->output(output), *reader.quantiser) : join->output(output);
        reader.node->input(reader.input).replace_source_output(channels_first(given));
        ++output;
      }
    }
  }

 private:
  // Those that are not replaced. Readers of floats come first, and those of equal bytes stand together.
  [[nodiscard]] std::vector<Reader> readers_of(const Value& value) const {
    std::vector<Reader> readers;
    for (const auto& input : value.get_target_inputs()) {
      ov::Node& node = *input.get_node();
      if (replaced_.contains(&node)) continue;
      if (const auto rounding = rounding_of(node); rounding.empty()) {
        readers.push_back({&node, input.get_index()});
      } else {
        for (const auto& next : node.get_output_target_inputs(0))
          readers.push_back({next.get_node(), next.get_index(), rounding, node.shared_from_this()});
      }
    }
    std::ranges::sort(readers, {}, &Reader::rounding);
    return readers;
  }

  static bool differs_in_channels(const Value& all, const Value& some) {
    return all.get_shape()[1] != some.get_shape()[1];
  }

  [[nodiscard]] bool can_take(const Value& value) const {
    return joined_.contains(value) && value.get_target_inputs().size() == 1;
  }

  // The parts that give `value` to its reader. A Join with no other reader is merged into that reader's.
  Parts take(const Value& value) {
    return can_take(value) ? std::move(joined_.extract(value).mapped()) : Parts{whole(value, Join::copy)};
  }

  void plan_sum(const Value& sum, const Value& branch, const Value& shortcut) {
    if (joined_.contains(sum) || !can_take(branch)) return;
    if (const auto& parts = joined_.at(branch); parts.size() != 1 || parts[0].step != Join::silu) return;
    joined_[sum] = {take(branch)[0], whole(shortcut, Join::add)};
  }

  std::map<Value, Parts> joined_;
  std::set<const ov::Node*> replaced_;
  std::map<Value, Value> made_;  // the channels-last form of each joined value
};

}  // namespace

Quantisation quantisation_of(const ov::Model& model) {
  const auto has_weights = [](const auto& reader) {
    return is_convolution(reader.get_node()) || ov::is_type<op::v0::MatMul>(reader.get_node());
  };
  auto found = Quantisation::none;
  for (const auto& node : model.get_ops()) {
    const auto type = node->get_output_element_type(0);
    if (ov::is_type<op::v0::FakeQuantize>(node)) {
      if (!std::ranges::all_of(node->get_output_target_inputs(0), has_weights)) return Quantisation::other;
      found = Quantisation::before_weights;
    } else if (node->get_input_size() > 0 && (type == ov::element::u8 || type == ov::element::i8)) {
      return Quantisation::other;
    }
  }
  return found;
}

void use_fast_silu(ov::Model& model) {
  const auto nodes = model.get_ordered_ops();
  Rewriter rewriter;
  for (const auto& node : nodes) rewriter.plan(node);
  for (const auto& node : nodes) rewriter.replace(node);
  fuse_layers(model);
}

std::shared_ptr<ov::Extension> fast_silu_extension() {
  return std::make_shared<ov::OpExtension<Join>>();
}

}  // namespace fovea::openvino
