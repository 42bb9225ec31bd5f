#include "framework/tensor/convert.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "framework/support/error.hpp"
#include "framework/tensor/half.hpp"

namespace fovea {
namespace {

template <typename T>
void store(T value, std::byte* address) {
  std::memcpy(address, &value, sizeof value);
}

template <typename T>
void store_integer(double value, std::byte* address) {
  using Limits = std::numeric_limits<T>;
  const double whole = std::isnan(value) ? 0 : std::max<double>(std::nearbyint(value), Limits::min());
  store(whole >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<T>(whole), address);
}

template <typename T>
double load(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return static_cast<double>(value);
}

// A float would lose the low bits of large integers.
double load_exactly(const std::byte* address, ElementType type) {
  if (type == ElementType::i32) return load<std::int32_t>(address);
  return type == ElementType::i64 ? load<std::int64_t>(address) : load_element(address, type);
}

class Converter {
 public:
  Converter(const Tensor& from, const Tensor& to, std::endian from_order, std::endian to_order)
      : from_(from),
        to_(to),
        from_size_(type_size(from.type)),
        to_size_(type_size(to.type)),
        swaps_from_(from_order != std::endian::native),
        swaps_to_(to_order != std::endian::native),
        same_numbers_(from.type == to.type && from.quantisation.scale.empty() && to.quantisation.scale.empty()) {}

  // The scales are indices along each tensor's axis of quantisation.
  void walk(int axis, const std::byte* from, std::byte* to, size_t from_scale, size_t to_scale) const {
    const bool last = axis == to_.rank() - 1;
    if (last && same_numbers_ && swaps_from_ == swaps_to_ && from_.strides[axis] == to_size_ &&
        to_.strides[axis] == to_size_) {
      std::memcpy(to, from, to_.shape[axis] * to_size_);
      return;
    }
    for (std::int64_t i = 0; i < to_.shape[axis]; ++i, from += from_.strides[axis], to += to_.strides[axis]) {
      if (axis == from_.quantisation.axis) from_scale = i;
      if (axis == to_.quantisation.axis) to_scale = i;
      last ? copy(from, to, from_scale, to_scale) : walk(axis + 1, from, to, from_scale, to_scale);
    }
  }

 private:
  void copy(const std::byte* from, std::byte* to, size_t from_scale, size_t to_scale) const {
    std::array<std::byte, sizeof(std::int64_t)> swapped{};
    if (swaps_from_) {
      std::reverse_copy(from, from + from_size_, swapped.begin());
      from = swapped.data();
    }
    if (same_numbers_) {
      to_size_ == sizeof(float) ? std::memcpy(to, from, sizeof(float)) : std::memcpy(to, from, to_size_);
    } else {
      double value = load_exactly(from, from_.type);
      if (!from_.quantisation.scale.empty()) value = from_.quantisation.real(static_cast<float>(value), from_scale);
      if (!to_.quantisation.scale.empty()) value = to_.quantisation.stored(static_cast<float>(value), to_scale);
      store_element(value, to_.type, to);
    }
    if (swaps_to_) std::reverse(to, to + to_size_);
  }

  const Tensor& from_;
  const Tensor& to_;
  std::int64_t from_size_;
  std::int64_t to_size_;
  bool swaps_from_;
  bool swaps_to_;
  bool same_numbers_;
};

void check_described(const Tensor& tensor) {
  const auto& [scale, zero, axis] = tensor.quantisation;
  const auto fits = [&, &along = axis](const auto& values) {
    return values.size() <= 1 || (along >= 0 && along < tensor.rank() && std::ssize(values) == tensor.shape[along]);
  };
  if (tensor.data == nullptr || tensor.strides.size() != tensor.shape.size() || tensor.type == ElementType::other) {
    throw ConfigError("the tensor '{}' needs data, a known type and a stride for each axis", tensor.name);
  }
  if (!fits(scale) || !fits(zero)) {
    throw ConfigError("the tensor '{}', {}, needs one scale and zero, or one for each index of axis {}", tensor.name,
                      shape_text(tensor.shape), axis);
  }
}

}  // namespace

void store_element(double value, ElementType type, std::byte* address) {
  switch (type) {
    case ElementType::f32:
      return store(static_cast<float>(value), address);
    case ElementType::f16:
      return store(to_half(static_cast<float>(value)), address);
    case ElementType::u8:
      return store_integer<std::uint8_t>(value, address);
    case ElementType::i8:
      return store_integer<std::int8_t>(value, address);
    case ElementType::i16:
      return store_integer<std::int16_t>(value, address);
    case ElementType::i32:
      return store_integer<std::int32_t>(value, address);
    case ElementType::i64:
      return store_integer<std::int64_t>(value, address);
    case ElementType::other:
      break;
  }
}

void convert(const Tensor& from, const Tensor& to, std::endian from_order, std::endian to_order) {
  check_described(from);
  check_described(to);
  const int rank = std::max({from.rank(), to.rank(), 1});
  const Tensor source = from.in_layout(to.layout).with_rank(rank);
  const Tensor target = to.with_rank(rank);
  if (source.shape != target.shape) {
    throw ConfigError(
        "the tensor '{}' takes {}, not {}{}", to.name, shape_text(to.shape), shape_text(from.shape),
        to.layout != Layout::none && from.layout == Layout::none ? "; set `layout` to have it turned" : "");
  }
  Converter(source, target, from_order, to_order).walk(0, source.data, target.data, 0, 0);
}

}  // namespace fovea
