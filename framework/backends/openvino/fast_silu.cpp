// The SiLU that oneDNN fuses into a float32 convolution takes about 20 cycles a vector, which is a third of the time of
// YOLOX-nano. Join takes about 5, but the CPU plugin gives a custom operation only plain row-major tensors. Its
// convolutions keep channels last in memory, so Join stands between transposes, which the plugin then finds to be no
// work. It finds that only for a transpose with one reader: hence one output of Join for each reader.
#include <algorithm>
#include <map>
#include <openvino/core/op_extension.hpp>
#include <openvino/op/add.hpp>
#include <openvino/op/concat.hpp>
#include <openvino/op/constant.hpp>
#include <openvino/op/convolution.hpp>
#include <openvino/op/group_conv.hpp>
#include <openvino/op/multiply.hpp>
#include <openvino/op/sigmoid.hpp>
#include <openvino/op/split.hpp>
#include <openvino/op/swish.hpp>
#include <openvino/op/transpose.hpp>
#include <openvino/op/util/interpolate_base.hpp>
#include <openvino/op/variadic_split.hpp>
#include <optional>
#include <set>

#include "framework/backends/openvino/join.hpp"
#include "framework/backends/openvino/rewrites.hpp"

namespace fovea::openvino {
namespace {

namespace op = ov::op;
using Value = ov::Output<ov::Node>;
using Parts = std::vector<Join::Part>;

Value transposed(const Value& value, const std::vector<int>& order) {
  return std::make_shared<op::v1::Transpose>(value, op::v0::Constant::create(ov::element::i32, {4}, order));
}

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
        part.source = made_.contains(part.source) ? made_.at(part.source) : transposed(part.source, {0, 2, 3, 1});
      }
      auto readers = value.get_target_inputs();
      std::erase_if(readers, [&](const auto& reader) { return replaced_.contains(reader.get_node()); });
      const auto join = std::make_shared<Join>(parts, std::max<size_t>(1, readers.size()));
      made_[value] = join->output(0);
      size_t output = 0;
      for (const auto& reader : readers) reader.replace_source_output(transposed(join->output(output++), {0, 3, 1, 2}));
    }
  }

 private:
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

void use_fast_silu(ov::Model& model) {
  const auto nodes = model.get_ordered_ops();
  // In a quantised graph SiLU is fused with the quantising after it, which is worth more.
  const auto quantises = [](const auto& node) {
    return node->get_output_element_type(0) == ov::element::u8 || node->get_output_element_type(0) == ov::element::i8 ||
           std::string_view(node->get_type_name()) == "FakeQuantize";
  };
  if (std::ranges::any_of(nodes, quantises)) return;
  Rewriter rewriter;
  for (const auto& node : nodes) rewriter.plan(node);
  for (const auto& node : nodes) rewriter.replace(node);
}

std::shared_ptr<ov::Extension> fast_silu_extension() {
  return std::make_shared<ov::OpExtension<Join>>();
}

}  // namespace fovea::openvino
