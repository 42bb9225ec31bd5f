#include "framework/tensor/tensor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "framework/tensor/half.hpp"

namespace fovea {
namespace {

template <typename T>
T load_as(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

// Appends the numbers from `address` on, along `axis` and those after it. `scale` is the index of their scale.
void append_values(const Tensor& tensor, int axis, const std::byte* address, size_t scale, std::vector<float>& values) {
  const bool last = axis == tensor.rank() - 1;
  if (last && tensor.type == ElementType::f32 && tensor.strides[axis] == 4 && tensor.quantisation.scale.empty()) {
    const auto* first = reinterpret_cast<const float*>(address);
    values.insert(values.end(), first, first + tensor.shape[axis]);
    return;
  }
  for (std::int64_t i = 0; i < tensor.shape[axis]; ++i, address += tensor.strides[axis]) {
    if (axis == tensor.quantisation.axis) scale = i;
    if (last) {
      values.push_back(tensor.quantisation.real(load_element(address, tensor.type), scale));
    } else {
      append_values(tensor, axis + 1, address, scale, values);
    }
  }
}

}  // namespace

float Quantisation::real(float stored, size_t index) const {
  if (scale.empty()) return stored;
  const auto offset = zero.empty() ? 0 : zero[std::min(index, zero.size() - 1)];
  return (stored - static_cast<float>(offset)) * scale[std::min(index, scale.size() - 1)];
}

float Quantisation::stored(float real, size_t index) const {
  if (scale.empty()) return real;
  const auto offset = zero.empty() ? 0 : zero[std::min(index, zero.size() - 1)];
  return std::nearbyint(real / scale[std::min(index, scale.size() - 1)]) + static_cast<float>(offset);
}

Quantisation Quantisation::by_shift(const std::vector<int>& shifts, int axis) {
  Quantisation quantisation{.axis = axis};
  for (const int shift : shifts) quantisation.scale.push_back(std::ldexp(1.0F, -shift));
  return quantisation;
}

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

Shape Tensor::padded_shape() const {
  Shape padded = shape;
  if (strides.empty()) return padded;
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);  // NOLINT(modernize-use-ranges): not in the GCC of boards
  std::ranges::stable_sort(order, std::greater(), [&](int axis) { return std::pair(strides[axis], shape[axis] != 1); });
  for (size_t i = 1; i < order.size(); ++i) {
    const int axis = order[i];
    if (strides[axis] > 0) padded[axis] = std::max(shape[axis], strides[order[i - 1]] / strides[axis]);
  }
  return padded;
}

std::int64_t Tensor::extent() const {
  std::int64_t bytes = type_size(type);
  for (int axis = 0; axis < rank(); ++axis) bytes += (shape[axis] - 1) * strides[axis];
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

Tensor Tensor::with_layout(Layout stated) const {
  Tensor result = *this;
  result.layout = stated;
  return result;
}

Tensor Tensor::in_layout(Layout wanted) const {
  if (layout == wanted || layout == Layout::none || wanted == Layout::none || rank() != 4) return *this;
  Tensor result = transposed(wanted == Layout::nchw ? std::vector{0, 3, 1, 2} : std::vector{0, 2, 3, 1});
  result.layout = wanted;
  return result;
}

Tensor Tensor::slot(int index) const {
  return part(0, index).with_rank(rank()).with_layout(layout);
}

Tensor Tensor::transposed(const std::vector<int>& order) const {
  Tensor result = with_layout(Layout::none);
  for (int axis = 0; axis < rank(); ++axis) {
    result.shape[axis] = shape[order[axis]];
    if (!strides.empty()) result.strides[axis] = strides[order[axis]];
    if (order[axis] == quantisation.axis) result.quantisation.axis = axis;
  }
  return result;
}

Tensor Tensor::part(int axis, int index) const {
  Tensor result = with_layout(Layout::none);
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

Tensor Tensor::with_rank(int wanted) const {
  Tensor result = *this;
  while (result.rank() < wanted) {
    result.shape.insert(result.shape.begin(), 1);
    if (data != nullptr || !strides.empty()) result.strides.insert(result.strides.begin(), 0);
    ++result.quantisation.axis;
  }
  return result;
}

bool Tensor::is_vector() const {
  return std::ranges::count(shape, 1) >= rank() - 1;
}

bool Tensor::is_whole() const {
  const bool integers = type != ElementType::f32 && type != ElementType::f16;
  return integers && std::ranges::count(quantisation.scale, 1) == std::ssize(quantisation.scale);
}

bool Tensor::is_named(std::initializer_list<const char*> words) const {
  const auto text = lower_case(name);
  return std::ranges::any_of(words, [&](const char* word) { return text.contains(word); });
}

Tensor dense_tensor(std::string name, ElementType type, Shape shape, void* data) {
  Shape strides(shape.size(), type_size(type));
  for (auto axis = std::ssize(shape) - 2; axis >= 0; --axis) strides[axis] = strides[axis + 1] * shape[axis + 1];
  return {std::move(name), type, std::move(shape), std::move(strides), {}, static_cast<std::byte*>(data)};
}

Tensor padded_tensor(std::string name, ElementType type, Shape shape, Shape padded, void* data) {
  if (!std::ranges::equal(shape, padded, std::less_equal())) {
    throw ConfigError("{}: {} does not fit into {}", name, shape_text(shape), shape_text(padded));
  }
  Tensor tensor = dense_tensor(std::move(name), type, std::move(padded), data);
  tensor.shape = std::move(shape);
  return tensor;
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
      return load_as<float>(address);
    case ElementType::f16:
      return from_half(load_as<std::uint16_t>(address));
    case ElementType::u8:
      return load_as<std::uint8_t>(address);
    case ElementType::i8:
      return load_as<std::int8_t>(address);
    case ElementType::i16:
      return load_as<std::int16_t>(address);
    case ElementType::i32:
      return static_cast<float>(load_as<std::int32_t>(address));
    case ElementType::i64:
      return static_cast<float>(load_as<std::int64_t>(address));
    case ElementType::other:
      break;
  }
  return std::numeric_limits<float>::quiet_NaN();
}

std::vector<float> real_values(const Tensor& tensor) {
  std::vector<float> values;
  values.reserve(std::reduce(tensor.shape.begin(), tensor.shape.end(), std::int64_t{1}, std::multiplies()));
  append_values(tensor.with_rank(1), 0, tensor.data, 0, values);
  return values;
}

}  // namespace fovea
