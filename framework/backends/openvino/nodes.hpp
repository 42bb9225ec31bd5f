// Short ways to write and read graphs.
#pragma once

#include <openvino/op/constant.hpp>
#include <openvino/op/transpose.hpp>

namespace fovea::openvino {

using Value = ov::Output<ov::Node>;

template <typename Op, typename... Args>
Value node(const Args&... args) {
  return std::make_shared<Op>(args...)->output(0);
}

inline Value integer(std::int64_t value) {
  return ov::op::v0::Constant::create(ov::element::i64, {}, {value});
}

inline Value integers(const std::vector<std::int64_t>& values) {
  return ov::op::v0::Constant::create(ov::element::i64, {values.size()}, values);
}

inline Value number(float value) {
  return ov::op::v0::Constant::create(ov::element::f32, {}, {value});
}

inline Value numbers(const std::vector<float>& values) {
  return ov::op::v0::Constant::create(ov::element::f32, {values.size()}, values);
}

// The `count` numbers of a constant that has one for all, or one for each index of `axis`; empty for any other value.
inline std::vector<float> along_axis(const Value& value, size_t count, size_t axis, size_t rank) {
  const auto* constant = ov::as_type<ov::op::v0::Constant>(value.get_node());
  if (constant == nullptr) return {};
  auto values = constant->cast_vector<float>();
  if (values.size() == 1) return std::vector(count, values[0]);
  const std::vector<size_t>& shape = constant->get_shape();
  return values.size() == count && shape.size() == rank && shape[axis] == count ? values : std::vector<float>();
}

inline Value channels_last(const Value& value) {
  return node<ov::op::v1::Transpose>(value, ov::op::v0::Constant::create(ov::element::i32, {4}, {0, 2, 3, 1}));
}

inline Value channels_first(const Value& value) {
  return node<ov::op::v1::Transpose>(value, ov::op::v0::Constant::create(ov::element::i32, {4}, {0, 3, 1, 2}));
}

}  // namespace fovea::openvino
