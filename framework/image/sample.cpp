// Colour is converted last, at the tensor's size.
#include "framework/image/sample.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "framework/image/scaler.hpp"
#include "framework/support/error.hpp"
#include "framework/tensor/convert.hpp"

namespace fovea {
namespace {

ColourMap colour_map(const Colour& colour, const PixelFormat& format) {
  using Row = std::array<double, 3>;
  const double luma = colour.full_range ? 1 : 255.0 / 219;
  const double chroma = colour.full_range ? 2 : 2 * 255.0 / 224;
  const double black = colour.full_range ? 0 : 16;
  std::array<Row, 3> rgb{{{luma, 0, 0}, {0, luma, 0}, {0, 0, luma}}};
  Row zero{black, black, black};
  if (colour.space == Colour::Space::yuv) {
    const double red = chroma * (1 - colour.kr);
    const double blue = chroma * (1 - colour.kb);
    const double kg = 1 - colour.kr - colour.kb;
    rgb = {{{luma, 0, red}, {luma, -blue * colour.kb / kg, -red * colour.kr / kg}, {luma, blue, 0}}};
    zero = {black, 128, 128};
  }
  ColourMap map{};
  for (int c = 0; c < 3; ++c) {
    const Row& row = rgb[format.order == ChannelOrder::rgb ? c : 2 - c];
    for (int k = 0; k < 3; ++k) {
      map.matrix[c][k] = static_cast<float>(row[k] / blend_unit);
      map.bias[c] -= static_cast<float>(row[k] * zero[k]);
    }
    map.gain[c] = format.scale / format.deviation[c];
    map.offset[c] = -format.mean[c] / format.deviation[c];
  }
  return map;
}

// Writes `count` interleaved pixels along a row or down a column of the tensor.
void store_pixels(const float* pixels, int count, const Tensor& tensor, int x, int y, bool down) {
  std::byte* out = tensor.data + (y * tensor.strides[2]) + (x * tensor.strides[3]);
  const auto pixel_stride = tensor.strides[down ? 2 : 3];
  const auto channel_stride = tensor.strides[1];
  const bool plain = tensor.quantisation.scale.empty();
  const auto store_each = [&](const auto& store) {
    for (int i = 0; i < count; ++i, out += pixel_stride) {
      for (int c = 0; c < 3; ++c) store(*pixels++, c, out + (c * channel_stride));
    }
  };
  if (plain && tensor.type == ElementType::f32 && channel_stride == sizeof(float) &&
      pixel_stride == 3 * sizeof(float)) {
    std::memcpy(out, pixels, count * pixel_stride);
  } else if (plain && tensor.type == ElementType::f32) {
    store_each([](float value, int /*c*/, std::byte* to) { std::memcpy(to, &value, sizeof value); });
  } else if (plain && tensor.type == ElementType::u8) {
    store_each([](float value, int /*c*/, std::byte* to) {
      *to = static_cast<std::byte>(std::lrint(std::clamp(value, 0.0F, 255.0F)));
    });
  } else {
    store_each([&](float value, int c, std::byte* to) {
      store_element(tensor.quantisation.stored(value, c), tensor.type, to);
    });
  }
}

void store_padding(const View& view, const ColourMap& map, float grey, const Tensor& tensor) {
  const auto [width, height] = view.input;
  const Rect& content = view.content;
  std::vector<float> pixels(3 * static_cast<size_t>(width));
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = (grey * map.gain[i % 3]) + map.offset[i % 3];
  for (int y = 0; y < height; ++y) {
    const bool crosses = y >= content.y && y < content.y + content.height;
    const int right = crosses ? content.x + content.width : 0;
    store_pixels(pixels.data(), crosses ? content.x : 0, tensor, 0, y, false);
    store_pixels(pixels.data(), width - right, tensor, right, y, false);
  }
}

// Its corners may reach beyond the frame, and are padding there.
void sample_slanted(const Image& image, const View& view, const ColourMap& colours, float grey, const Tensor& tensor) {
  const Rect& content = view.content;
  const Box frame = Box::of(image.geometry.stored);
  std::vector<float> lines;
  std::vector<float> pixels(3 * padded(content.width));
  for (int y = content.y; y < content.y + content.height; ++y) {
    const Affine map = Affine::shift(content.x, y).then(view.to_frame);
    convert_line(scale_slanted(image, map, content.width, lines), colours, padded(content.width), pixels.data());
    for (int i = 0; i < content.width; ++i) {
      const auto [at_x, at_y] = map.point(static_cast<float>(i) + 0.5F, 0.5F);
      if (at_x >= 0 && at_y >= 0 && at_x <= frame.right && at_y <= frame.bottom) continue;
      for (int c = 0; c < 3; ++c) pixels[(3 * i) + c] = (grey * colours.gain[c]) + colours.offset[c];
    }
    store_pixels(pixels.data(), content.width, tensor, content.x, y, false);
  }
}

// A line follows a row of the frame, so for a frame stored on its side it is a column of the tensor.
void sample_straight(const Image& image, const View& view, const ColourMap& colours, const Tensor& tensor) {
  const Rect& content = view.content;
  const Affine map = Affine::shift(content.x, content.y).then(view.to_frame);
  const bool turned = map.xx == 0;
  const Axis along = turned ? Axis{content.height, map.x0, map.xy} : Axis{content.width, map.x0, map.xx};
  const Axis across = turned ? Axis{content.width, map.y0, map.yx} : Axis{content.height, map.y0, map.yy};
  Scaler scaler(image, along, across);
  std::vector<float> pixels(3 * padded(along.count));
  for (int line = 0; line < across.count; ++line) {
    convert_line(scaler.scale(line), colours, padded(along.count), pixels.data());
    store_pixels(pixels.data(), along.count, tensor, content.x + (turned ? line : 0), content.y + (turned ? 0 : line),
                 turned);
  }
}

}  // namespace

void sample(const Image& image, const View& view, const PixelFormat& format, const Tensor& tensor) {
  const Tensor target = tensor.in_layout(Layout::nchw);
  if (target.shape != Shape{1, 3, view.input.height, view.input.width} || target.type == ElementType::other) {
    throw ConfigError("cannot sample a {}x{} view into a {} tensor of shape {}", view.input.width, view.input.height,
                      type_name(tensor.type), shape_text(tensor.shape));
  }
  const ColourMap colours = colour_map(image.colour, format);
  const Box shown = view.shown();
  const Box inside = shown.intersection(Box::of(image.geometry.stored));
  const bool in_frame = inside.width() > shown.width() - 1 && inside.height() > shown.height() - 1;
  if (view.to_frame.keeps_axes() && in_frame) {
    sample_straight(image, view, colours, target);
  } else {
    sample_slanted(image, view, colours, format.pad, target);
  }
  store_padding(view, colours, format.pad, target);
}

}  // namespace fovea
