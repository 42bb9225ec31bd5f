#include "framework/image/image.hpp"
#include <algorithm>
#include "framework/support/error.hpp"

namespace fovea {
namespace {

void check_pitch(std::ptrdiff_t pitch, std::int64_t row_bytes) {
  if (std::abs(pitch) < row_bytes)
    throw ConfigError("a pitch of {} is less than the {} bytes of a row", pitch, row_bytes);
}

bool is_yuv420(const Image& image, int chroma_step) {
  const auto is = [](const Component& c, int offset, int step, int shift) {
    return c.offset == offset && c.step == step && c.depth == 8 && c.shift_x == shift && c.shift_y == shift;
  };
  const auto& [y, u, v] = image.components;
  return image.colour.space == Colour::Space::yuv && is(y, 0, 1, 0) && is(u, 0, chroma_step, 1) &&
         is(v, chroma_step - 1, chroma_step, 1);
}

}  // namespace

const Colour& colour_named(const std::string& name) {
  if (name == "bt601") return bt601;
  if (name == "bt709") return bt709;
  if (name == "full") return full_bt601;
  throw ConfigError("colours: '{}' is not bt601, bt709 or full", name);
}

Image bgr_image(const std::uint8_t* pixels, Size size, std::ptrdiff_t row_stride) {
  check_pitch(row_stride, std::int64_t{3} * size.width);
  Image image{.geometry = {.stored = size}};
  for (int c = 0; c < 3; ++c) {
    image.components[c] = {.plane = pixels, .row_stride = row_stride, .offset = 2 - c, .step = 3};
  }
  return image;
}

Image nv12_image(const std::uint8_t* luma, const std::uint8_t* chroma, Size size, std::ptrdiff_t pitch, Colour colour) {
  check_pitch(pitch, size.width);
  return {{size}, colour, {{{luma, pitch}, {chroma, pitch, 0, 2, 8, 1, 1}, {chroma, pitch, 1, 2, 8, 1, 1}}}};
}

std::int64_t nv12_bytes(Size size) {
  return (std::int64_t{size.width} * size.height) +
         (std::int64_t{2} * ((size.width + 1) / 2) * ((size.height + 1) / 2));
}

Image nv12_image(std::string_view bytes, Size size, Colour colour) {
  if (size.width < 1 || size.height < 1 || std::ssize(bytes) != nv12_bytes(size)) {
    throw ConfigError("a {}x{} NV12 picture has {} bytes, not {}", size.width, size.height, nv12_bytes(size),
                      bytes.size());
  }
  const auto* luma = reinterpret_cast<const std::uint8_t*>(bytes.data());
  Image image = nv12_image(luma, luma + (std::ptrdiff_t{size.width} * size.height), size, size.width, colour);
  image.components[1].row_stride = image.components[2].row_stride = size.width + (size.width % 2);
  return image;
}

Image i420_image(const std::array<const std::uint8_t*, 3>& planes, Size size, std::ptrdiff_t luma_pitch,
                 std::ptrdiff_t chroma_pitch, Colour colour) {
  check_pitch(luma_pitch, size.width);
  check_pitch(chroma_pitch, (size.width + 1) / 2);
  return {
      {size},
      colour,
      {{{planes[0], luma_pitch}, {planes[1], chroma_pitch, 0, 1, 8, 1, 1}, {planes[2], chroma_pitch, 0, 1, 8, 1, 1}}}};
}

bool is_nv12(const Image& image) {
  return is_yuv420(image, 2);
}

bool is_i420(const Image& image) {
  return is_yuv420(image, 1);
}

Image crop(const Image& image, const Rect& part) {
  const auto [width, height] = image.geometry.stored;
  if (part.x < 0 || part.y < 0 || part.width < 1 || part.height < 1 || part.width > width - part.x ||
      part.height > height - part.y) {
    throw ConfigError("{}x{} at ({}, {}) is not inside the {}x{} picture", part.width, part.height, part.x, part.y,
                      width, height);
  }
  Image cropped = image;
  cropped.geometry.stored = {part.width, part.height};
  for (Component& c : cropped.components) {
    if (part.x % (1 << c.shift_x) != 0 || part.y % (1 << c.shift_y) != 0) {
      throw ConfigError("a crop cannot start at ({}, {}), between two chroma samples; choose even numbers", part.x,
                        part.y);
    }
    if (c.plane == nullptr) continue;
    c.plane +=
        ((part.y >> c.shift_y) * c.row_stride) + (std::ptrdiff_t{part.x >> c.shift_x} * c.step * (c.depth > 8 ? 2 : 1));
  }
  return cropped;
}

std::string packed_nv12(const Image& image) {
  const auto [width, height] = image.geometry.stored;
  const auto& [luma, u, v] = image.components;
  std::string bytes(nv12_bytes(image.geometry.stored), '\0');
  auto* out = reinterpret_cast<std::uint8_t*>(bytes.data());
  for (int y = 0; y < height; ++y) out = std::copy_n(luma.plane + (y * luma.row_stride), width, out);
  for (int y = 0; y < (height + 1) / 2; ++y) {
    const std::uint8_t* blues = u.plane + (y * u.row_stride) + u.offset;
    const std::uint8_t* reds = v.plane + (y * v.row_stride) + v.offset;
    for (std::ptrdiff_t x = 0, step = u.step; x < (width + 1) / 2; ++x) {
      *out++ = blues[x * step];
      *out++ = reds[x * step];
    }
  }
  return bytes;
}

}  // namespace fovea
