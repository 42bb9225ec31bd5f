// Short ways to write graphs.
#pragma once

#include <openvino/op/constant.hpp>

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

}  // namespace fovea::openvino
