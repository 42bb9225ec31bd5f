// Between NumPy's arrays and Fovea's tensors and pictures.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <string>
#include <vector>

#include "framework/image/image.hpp"
#include "framework/tensor/tensor.hpp"

namespace fovea::python {

namespace nb = nanobind;

using Given = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
struct Array : nb::ndarray<nb::numpy> {
  using ndarray::ndarray;
};

// A tensor with what keeps its memory.
struct Held {
  Tensor tensor;
  std::shared_ptr<const void> memory;
};

// Row-major, in memory of its own, and all zero.
Held allocate(std::string name, ElementType type, Shape shape);

template <typename T>
Held hold(std::vector<T> values, ElementType type, Shape shape) {
  const auto memory = std::make_shared<std::vector<T>>(std::move(values));
  return {dense_tensor("", type, std::move(shape), memory->data()), memory};
}

// It shares the memory, and keeps it.
Array to_array(const Held& held);

// "float32", as NumPy says.
const char* dtype_name(ElementType type);
// "float32 of shape (1, 3)".
std::string form_text(ElementType type, const Shape& shape);

// Copies only an array that is not row-major. Raises TypeError, with `expected`, for what is no array.
Held take_array(nb::handle array, const std::string& expected);
[[noreturn]] void refuse_array(const Held& given, ElementType type, const std::string& expected);

// BGR of shape (h, w, 3) or, if `colour` is given, also NV12 of shape (h * 3 / 2, w). The image holds the array.
Image take_image(nb::handle array, const Colour* colour);

// Upright BGR. It needs no GIL.
Held to_bgr(const Image& image);

}  // namespace fovea::python

// nanobind's own name for an array of any type is not a complete annotation.
template <>
struct nanobind::detail::type_caster<fovea::python::Array> : type_caster<ndarray<numpy>> {
  static constexpr auto Name = const_name("numpy.typing.NDArray[typing.Any]");  // NOLINT(readability-identifier-naming)
};
