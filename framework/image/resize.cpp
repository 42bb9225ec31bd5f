#include "framework/image/resize.hpp"

#include <algorithm>

#include <cmath>
#include "framework/image/colour_map.hpp"
#include "framework/image/pixel_pool.hpp"
#include "framework/image/resize_kernels.hpp"
#include "framework/image/sample.hpp"
#include "framework/image/scaler.hpp"
#include "framework/support/error.hpp"

namespace fovea {
namespace {

void check_size(Size size) {
  if (size.width < 1 || size.height < 1) throw ConfigError("a picture of {}x{} has no pixels", size.width, size.height);
  check_frame_size(size.width, size.height);
}

// A result, while it is written.
struct Sheet {
  Sheet(const Image& source, Size size) : planar(is_i420(source)) {
    check_size(source.geometry.stored);
    check_size(size);
    const std::ptrdiff_t pitch = std::ptrdiff_t{(size.width + row_alignment - 1) / row_alignment} * row_alignment;
    const std::ptrdiff_t chroma_bytes = pitch * ((size.height + 1) / 2);
    const auto pixels = borrow_pixels((pitch * size.height) + chroma_bytes);
    planes = {pixels.get(), pixels.get() + (pitch * size.height),
              pixels.get() + (pitch * size.height) + (chroma_bytes / 2)};
    const Colour colour = resized_colour(source.colour);
    image = planar ? i420_image({planes[0], planes[1], planes[2]}, size, pitch, pitch / 2, colour)
                   : nv12_image(planes[0], planes[1], size, pitch, colour);
    image.geometry = {size, source.geometry.orientation, source.geometry.pixel_aspect};
    image.owner = pixels;
  }

  [[nodiscard]] std::uint8_t* row(int plane, int y) const {
    return planes[plane] + (y * image.components[plane].row_stride);
  }

  bool planar;
  std::array<std::uint8_t*, 3> planes{};
  Image image;
};

// Y, U and V from the lines of a source's components.
std::array<Mix, 3> yuv_mixes(const Colour& source) {
  constexpr float unit = 1.0F / blend_unit;
  if (source.space == Colour::Space::yuv) return {{{{unit, 0, 0}, 0}, {{0, unit, 0}, 0}, {{0, 0, unit}, 0}}};
  const auto kr = static_cast<float>(full_bt601.kr);
  const auto kb = static_cast<float>(full_bt601.kb);
  const float kg = 1 - kr - kb;
  const float chroma = unit * (source.full_range ? 0.5F : 0.5F * 224 / 219);
  return {{{{unit * kr, unit * kg, unit * kb}, 0},
           {{-chroma * kr / (1 - kb), -chroma * kg / (1 - kb), chroma}, 128},
           {{chroma, -chroma * kg / (1 - kr), -chroma * kb / (1 - kr)}, 128}}};
}

// Of NV12 or I420 with even sides.
Image copy_of(const Image& image) {
  const auto [width, height] = image.geometry.stored;
  Sheet sheet(image, image.geometry.stored);
  for (int plane = 0; plane < (sheet.planar ? 3 : 2); ++plane) {
    const Component& from = image.components[plane];
    for (int y = 0; y < height >> from.shift_y; ++y)
      std::copy_n(from.plane + (y * from.row_stride), (width >> from.shift_x) * from.step, sheet.row(plane, y));
  }
  sheet.image.colour = image.colour;
  return sheet.image;
}

// Several times faster than sampling, since it repeats the chroma where that interpolates. False unless it is upright
// NV12 or I420 of that size.
bool colour_whole(const Image& image, Size size, std::uint8_t* bgr) {
  if (size != image.geometry.stored || image.geometry.orientation != Orientation() || size.width % 2 != 0 ||
      !(is_nv12(image) || is_i420(image)))
    return false;
  const ColourMap map = map_to_rgb(image.colour, {ChannelOrder::bgr});
  for (int y = 0; y < size.height; ++y, bgr += 3L * size.width) {
    const auto row = [&](int c) {
      const Component& from = image.components[c];
      return from.plane + ((y >> from.shift_y) * from.row_stride);
    };
    if (!colour_row({row(0), row(1), row(2)}, is_nv12(image), map, size.width, bgr)) return false;
  }
  return true;
}

}  // namespace

Colour resized_colour(const Colour& source) {
  const Colour& matrix = source.space == Colour::Space::yuv ? source : full_bt601;
  return {Colour::Space::yuv, matrix.kr, matrix.kb, source.full_range};
}

Image scale(const Image& image, const Box& region, Size size) {
  const Sheet sheet(image, size);
  const auto [y, u, v] = yuv_mixes(image.colour);
  const bool is_yuv = image.colour.space == Colour::Space::yuv;
  const double step_x = double{region.width()} / size.width;
  const double step_y = double{region.height()} / size.height;

  Scaler luma(image, {size.width, region.left, step_x}, {size.height, region.top, step_y}, 0, is_yuv ? 0 : 2);
  for (int row = 0; row < size.height; ++row)
    mix_line(luma.scale(row), y, nullptr, padded(size.width), sheet.row(0, row));

  const Size half{(size.width + 1) / 2, (size.height + 1) / 2};
  Scaler chroma(image, {half.width, region.left, 2 * step_x}, {half.height, region.top, 2 * step_y}, is_yuv ? 1 : 0, 2);
  for (int row = 0; row < half.height; ++row) {
    const Lines lines = chroma.scale(row);
    mix_line(lines, u, sheet.planar ? nullptr : &v, padded(half.width), sheet.row(1, row));
    if (sheet.planar) mix_line(lines, v, nullptr, padded(half.width), sheet.row(2, row));
  }
  return sheet.image;
}

Size halved(Size size) {
  return {size.width / 4 * 2, size.height / 4 * 2};
}

Image halve(const Image& image) {
  const Size whole = image.geometry.stored;
  if (!is_nv12(image) && !is_i420(image)) return halve(scale(image, Box::of(whole), whole));
  const Size size = halved(whole);
  const Sheet sheet(image, size);
  for (int plane = 0; plane < (sheet.planar ? 3 : 2); ++plane) {
    const Component& from = image.components[plane];
    halve_plane({from.plane, from.row_stride}, from.step == 2, size_t{1} * (size.width >> from.shift_x) * from.step,
                size.height >> from.shift_y, sheet.planes[plane], sheet.image.components[plane].row_stride);
  }
  return sheet.image;
}

Image resize(const Image& image, Size size) {
  check_size(size);
  const Size from = image.geometry.stored;
  const Size next{std::max(size.width, (from.width + 1) / 2), std::max(size.height, (from.height + 1) / 2)};
  const bool halves = from == Size{2 * next.width, 2 * next.height} && next == halved(from);
  const Image step = halves ? halve(image) : scale(image, Box::of(from), next);
  return next == size ? step : resize(step, size);
}

Image upright_video(const Image& image, int height, bool copies) {
  const Size whole = image.geometry.upright();
  const double zoom = std::min(1.0, 1.0 * height / whole.height);
  const auto even = [&](int side) { return std::max(2, static_cast<int>(std::lround(side * zoom)) / 2 * 2); };
  const Size size{even(whole.width), even(whole.height)};
  if (image.geometry.orientation == Orientation()) {
    if (size != whole || !(is_nv12(image) || is_i420(image))) return resize(image, size);
    return copies ? copy_of(image) : image;
  }
  Image turned = scale(upright_bgr(image, size), Box::of(size), size);
  turned.geometry.pixel_aspect = image.geometry.upright_pixel_aspect();
  return turned;
}

Image upright_bgr(const Image& image, Size size) {
  const auto pixels = borrow_pixels(size_t{3} * size.width * size.height);
  if (!colour_whole(image, size, pixels.get())) {
    sample(image, fit_view(image.geometry, size, Fit::stretch, Align::center), {ChannelOrder::bgr},
           dense_tensor("", ElementType::u8, {1, size.height, size.width, 3}, pixels.get()).transposed({0, 3, 1, 2}));
  }
  Image packed = bgr_image(pixels.get(), size, std::ptrdiff_t{3} * size.width);
  packed.owner = pixels;
  return packed;
}

}  // namespace fovea
