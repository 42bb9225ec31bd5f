#include "python/bindings/arrays.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "framework/image/resize.hpp"
#include "framework/support/error.hpp"

namespace fovea::python {
namespace {

struct Dtype {
  const char* name;
  nb::dlpack::dtype code;
};

// In the order of ElementType.
constexpr std::array dtypes{
    Dtype{"float32", nb::dtype<float>()},      Dtype{"float16", {nb::dtype<float>().code, 16, 1}},
    Dtype{"uint8", nb::dtype<std::uint8_t>()}, Dtype{"int8", nb::dtype<std::int8_t>()},
    Dtype{"int16", nb::dtype<std::int16_t>()}, Dtype{"int32", nb::dtype<std::int32_t>()},
    Dtype{"int64", nb::dtype<std::int64_t>()}, Dtype{"another type", {}}};

size_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies());
}

}  // namespace

Held allocate(std::string name, ElementType type, Shape shape) {
  std::vector<std::byte> bytes(count_of(shape) * type_size(type));
  Held held = hold(std::move(bytes), type, std::move(shape));
  held.tensor.name = std::move(name);
  return held;
}

Array to_array(const Held& held) {
  using Memory = std::shared_ptr<const void>;
  const nb::capsule owner(new Memory(held.memory), [](void* kept) noexcept { delete static_cast<Memory*>(kept); });
  const Tensor& tensor = held.tensor;
  const std::vector<size_t> shape(tensor.shape.begin(), tensor.shape.end());
  Shape strides = tensor.strides;
  for (auto& stride : strides) stride /= type_size(tensor.type);
  return {tensor.data, shape.size(),   shape.data(),
          owner,       strides.data(), dtypes.at(static_cast<size_t>(tensor.type)).code};
}

const char* dtype_name(ElementType type) {
  return dtypes.at(static_cast<size_t>(type)).name;
}

std::string form_text(ElementType type, const Shape& shape) {
  return fmt::format("{} of shape ({}{})", dtype_name(type), fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

Held take_array(nb::handle array, const std::string& expected) {
  const auto given = std::make_shared<Given>();
  if (!nb::try_cast(array, *given)) {
    throw nb::type_error(fmt::format("expected {}, not {}", expected, nb::inst_name(array).c_str()).c_str());
  }
  const auto index = std::ranges::find(dtypes, given->dtype(), &Dtype::code) - dtypes.begin();
  if (index == std::ssize(dtypes)) {
    const nb::str name(nb::getattr(array, "dtype", nb::inst_name(array)));
    throw nb::type_error(fmt::format("expected {}, not {}", expected, name.c_str()).c_str());
  }
  auto* data = const_cast<void*>(given->data());  // NOLINT(cppcoreguidelines-pro-type-const-cast): it is only read
  return {
      dense_tensor("", static_cast<ElementType>(index), {given->shape_ptr(), given->shape_ptr() + given->ndim()}, data),
      given};
}

void refuse_array(const Held& given, ElementType type, const std::string& expected) {
  const auto text = fmt::format("expected {}, not {}", expected, form_text(given.tensor.type, given.tensor.shape));
  throw given.tensor.type == type ? nb::value_error(text.c_str()) : nb::type_error(text.c_str());
}

Image take_image(nb::handle array, const Colour* colour) {
  const auto expected = fmt::format("a picture in uint8: BGR of shape (h, w, 3), or{} NV12 of shape (h * 3 / 2, w)",
                                    colour != nullptr ? "" : ", with `colours`,");
  const Held given = take_array(array, expected);
  const Shape& shape = given.tensor.shape;
  const bool is_bgr = shape.size() == 3 && shape[2] == 3;
  const bool is_nv12 = colour != nullptr && shape.size() == 2 && shape[0] % 3 == 0 && shape[1] % 2 == 0;
  if (given.tensor.type != ElementType::u8 || !(is_bgr || is_nv12) || count_of(shape) == 0)
    refuse_array(given, ElementType::u8, expected);
  const auto height = is_bgr ? shape[0] : shape[0] / 3 * 2;
  if (std::max(shape[1], height) > largest_side)
    throw ConfigError("a picture of {}x{} is over {} pixels a side", shape[1], height, largest_side);
  const Size size{static_cast<int>(shape[1]), static_cast<int>(height)};
  const auto* pixels = reinterpret_cast<const std::uint8_t*>(given.tensor.data);
  Image image = is_nv12 ? nv12_image(pixels, pixels + (height * shape[1]), size, shape[1], *colour)
                        : bgr_image(pixels, size, 3 * shape[1]);
  image.owner = given.memory;
  return image;
}

Held to_bgr(const Image& image) {
  const Size size = image.geometry.upright();
  const Image bgr = upright_bgr(image, size);
  auto* pixels = const_cast<std::uint8_t*>(bgr.components[0].plane);
  return {dense_tensor("", ElementType::u8, {size.height, size.width, 3}, pixels), bgr.owner};
}

}  // namespace fovea::python
