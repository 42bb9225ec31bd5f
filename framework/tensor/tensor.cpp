#include "framework/tensor/tensor.hpp"

#include <fmt/ranges.h>
#include <hwy/base.h>

#include <array>
#include <cstring>
#include <limits>

namespace fovea {
namespace {

template <typename T>
T load(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

}  // namespace

const char* type_name(ElementType type) {
  constexpr std::array names{"float32", "float16", "uint8", "int8", "int16", "int32", "int64", "other"};
  return names.at(static_cast<size_t>(type));
}

std::int64_t type_size(ElementType type) {
  constexpr std::array sizes{4, 2, 1, 1, 2, 4, 8, 1};
  return sizes.at(static_cast<size_t>(type));
}

std::string shape_text(const Shape& shape) {
  std::vector<std::string> sides;
  for (const auto side : shape) sides.push_back(side < 0 ? "?" : std::to_string(side));
  return fmt::to_string(fmt::join(sides, "x"));
}

Tensor Tensor::transposed(const std::vector<int>& order) const {
  Tensor result = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    result.shape[axis] = shape[order[axis]];
    if (!strides.empty()) result.strides[axis] = strides[order[axis]];
    if (order[axis] == quantisation.axis) result.quantisation.axis = axis;
  }
  return result;
}

Tensor Tensor::part(int axis, int index) const {
  Tensor result = *this;
  result.shape.erase(result.shape.begin() + axis);
  if (!strides.empty()) {
    result.data += index * strides[axis];
    result.strides.erase(result.strides.begin() + axis);
  }
  auto& [scale, zero, scale_axis] = result.quantisation;
  if (scale_axis == axis && scale.size() > 1) scale = {scale[index]};
  if (scale_axis == axis && zero.size() > 1) zero = {zero[index]};
  if (scale_axis >= axis) --scale_axis;
  return result;
}

Tensor dense_tensor(std::string name, ElementType type, Shape shape, void* data) {
  Shape strides(shape.size(), type_size(type));
  for (auto axis = std::ssize(shape) - 2; axis >= 0; --axis) strides[axis] = strides[axis + 1] * shape[axis + 1];
  return {std::move(name), type, std::move(shape), std::move(strides), {}, static_cast<std::byte*>(data)};
}

std::string shapes_text(const std::vector<Tensor>& tensors) {
  std::vector<std::string> parts;
  parts.reserve(tensors.size());
  for (const auto& tensor : tensors) parts.push_back(tensor.name + ' ' + shape_text(tensor.shape));
  return fmt::to_string(fmt::join(parts, ", "));
}

float load_element(const std::byte* address, ElementType type) {
  switch (type) {
    case ElementType::f32:
      return load<float>(address);
    case ElementType::f16:
      return hwy::F32FromF16Mem(address);
    case ElementType::u8:
      return load<std::uint8_t>(address);
    case ElementType::i8:
      return load<std::int8_t>(address);
    case ElementType::i16:
      return load<std::int16_t>(address);
    case ElementType::i32:
      return static_cast<float>(load<std::int32_t>(address));
    case ElementType::i64:
      return static_cast<float>(load<std::int64_t>(address));
    case ElementType::other:
      break;
  }
  return std::numeric_limits<float>::quiet_NaN();
}

}  // namespace fovea
