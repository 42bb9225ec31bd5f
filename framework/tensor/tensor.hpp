#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

namespace fovea {

enum class ElementType : std::uint8_t { f32, f16, u8, i8, i16, i32, i64, other };

const char* type_name(ElementType type);
std::int64_t type_size(ElementType type);

// What the four axes of a picture stand for, in the order of its shape. The last two are full-range BT.601 in bytes, as
// [pictures, height * 3 / 2, width]: the rows of Y, and then those of U and V in turn, or of V and U.
enum class Layout : std::uint8_t { none, nchw, nhwc, nv12, nv21 };

// A free dimension is -1.
using Shape = std::vector<std::int64_t>;

// "1x3x416x416", with "?" for a free dimension.
std::string shape_text(const Shape& shape);

// real = (stored - zero) * scale. Empty for plain numbers, one entry for the whole tensor, or one per index of `axis`.
struct Quantisation {
  std::vector<float> scale;
  std::vector<std::int32_t> zero;  // empty means 0
  int axis = 0;

  // `index` is along `axis`.
  [[nodiscard]] float real(float stored, size_t index) const;
  // The inverse, rounded half to even.
  [[nodiscard]] float stored(float real, size_t index) const;

  // real = stored / 2^shift.
  static Quantisation by_shift(const std::vector<int>& shifts, int axis = 0);
};

// Describes memory that a back end owns. Without data it describes a tensor that a model will produce.
struct Tensor {
  std::string name;
  ElementType type = ElementType::f32;
  Shape shape;    // the valid part
  Shape strides;  // in bytes; they hold any padding and any order of axes in memory
  Quantisation quantisation;
  std::byte* data = nullptr;
  Layout layout = Layout::none;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  // The valid shape with the padding that the strides leave along each axis.
  [[nodiscard]] Shape padded_shape() const;
  // The bytes from its first element to the end of its last.
  [[nodiscard]] std::int64_t extent() const;
  // The same, said to have this layout.
  [[nodiscard]] Tensor with_layout(Layout stated) const;
  // The same memory with its axes in this order. A tensor without a layout stays as it is.
  [[nodiscard]] Tensor in_layout(Layout wanted) const;
  // The same memory at one index of the first axis, which stays.
  [[nodiscard]] Tensor slot(int index) const;

  // The same memory with the axes in another order: axis i of the result is axis order[i] of this one.
  [[nodiscard]] Tensor transposed(const std::vector<int>& order) const;
  // The same memory at one index of an axis, without that axis.
  [[nodiscard]] Tensor part(int axis, int index) const;
  // The same memory with axes of length 1 added in front, until it has at least this rank.
  [[nodiscard]] Tensor with_rank(int wanted) const;

  [[nodiscard]] bool is_yuv() const { return layout == Layout::nv12 || layout == Layout::nv21; }
  // Whether at most one axis has a length other than 1.
  [[nodiscard]] bool is_vector() const;
  // Whether it holds integers that stand for themselves.
  [[nodiscard]] bool is_whole() const;
  // Whether the name contains one of `words`, which are in lower case.
  [[nodiscard]] bool is_named(std::initializer_list<const char*> words) const;
};

// A row-major tensor without padding.
Tensor dense_tensor(std::string name, ElementType type, Shape shape, void* data);

// A row-major tensor that has room for `padded`, of which `shape` is valid.
Tensor padded_tensor(std::string name, ElementType type, Shape shape, Shape padded, void* data);

// "output 1x3549x85, scores 1x80".
std::string shapes_text(const std::vector<Tensor>& tensors);

// The element at `address` as a number, before any scale.
float load_element(const std::byte* address, ElementType type);

// All its numbers, scaled, in row-major order.
std::vector<float> real_values(const Tensor& tensor);

}  // namespace fovea
