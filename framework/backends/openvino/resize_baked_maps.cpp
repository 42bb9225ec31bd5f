#include <openvino/op/constant.hpp>
#include <openvino/op/reshape.hpp>

#include "framework/backends/openvino/rewrites.hpp"

namespace fovea::openvino {
namespace {

using Sides = std::vector<std::int64_t>;

bool ends_with(const Sides& shape, const Sides& tail) {
  return shape.size() > tail.size() && std::equal(tail.rbegin(), tail.rend(), shape.rbegin());
}

// Changes `shape` if the reshape from `source` flattens a map of this stride, restores one, or leaves one alone.
bool resize_map(const Sides& source, Sides& shape, Size from, Size to, int stride) {
  const Sides map{from.height / stride, from.width / stride};
  const Sides flat{map[0] * map[1]};
  const Sides resized{to.height / stride, to.width / stride};
  if (ends_with(shape, map) && (ends_with(source, map) || ends_with(source, flat))) {
    std::ranges::copy(resized, shape.end() - 2);
    return true;
  }
  if (ends_with(shape, flat) && (ends_with(source, map) || ends_with(source, flat))) {
    shape.back() = resized[0] * resized[1];
    return true;
  }
  return false;
}

}  // namespace

void resize_baked_maps(ov::Model& model, Size from, Size to) {
  using ov::op::v0::Constant;
  for (const auto& node : model.get_ordered_ops()) {
    const bool baked = ov::is_type<ov::op::v1::Reshape>(node) && ov::is_type<Constant>(node->get_input_node_ptr(1));
    if (!baked || node->is_dynamic() || ov::is_type<Constant>(node->get_input_node_ptr(0))) continue;
    const Sides source(node->get_input_shape(0).begin(), node->get_input_shape(0).end());
    Sides shape(node->get_output_shape(0).begin(), node->get_output_shape(0).end());
    for (int stride = 2; stride <= 64; stride *= 2) {
      if (!resize_map(source, shape, from, to, stride)) continue;
      node->set_argument(1, Constant::create(ov::element::i64, {shape.size()}, shape));
      break;
    }
  }
}

}  // namespace fovea::openvino
