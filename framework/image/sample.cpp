// Colour is converted last, at the tensor's size.
#include "framework/image/sample.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "framework/image/colour_map.hpp"
#include "framework/image/sample_yuv.hpp"
#include "framework/image/scaler.hpp"
#include "framework/support/error.hpp"
#include "framework/tensor/convert.hpp"

namespace fovea {
namespace {

bool has_packed_bytes(const Tensor& tensor) {
  return tensor.type == ElementType::u8 && tensor.quantisation.scale.empty() && tensor.shape[1] == 3 &&
         tensor.strides[1] == 1 && tensor.strides[3] == 3;
}

// Writes `count` interleaved pixels along a row or down a column of the tensor.
void store_pixels(const float* pixels, int count, const Tensor& tensor, int x, int y, bool down) {
  std::byte* out = tensor.data + (y * tensor.strides[2]) + (x * tensor.strides[3]);
  const auto pixel_stride = tensor.strides[down ? 2 : 3];
  const auto channel_stride = tensor.strides[1];
  const bool plain = tensor.quantisation.scale.empty();
  const auto channels = tensor.shape[1];
  const auto store_each = [&](const auto& store) {
    for (int i = 0; i < count; ++i, out += pixel_stride, pixels += 3) {
      for (int c = 0; c < channels; ++c) store(pixels[c], c, out + (c * channel_stride));
    }
  };
  if (plain && channels == 3 && tensor.type == ElementType::f32 && channel_stride == sizeof(float) &&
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

// Fills rows of a tensor whose channels lie in planes of floats or of bytes.
class PlaneWriter {
 public:
  static bool suits(const Tensor& tensor) {
    const bool bytes = tensor.type == ElementType::u8 || tensor.type == ElementType::i8;
    const bool floats = tensor.type == ElementType::f32 && tensor.quantisation.scale.empty();
    return (bytes || floats) && tensor.strides[3] == type_size(tensor.type);
  }

  // Signed bytes are made as unsigned ones that are 128 higher.
  PlaneWriter(const Tensor& tensor, const ColourMap& map, int count)
      : tensor_(tensor),
        map_(map),
        count_(count),
        lift_(tensor.type == ElementType::i8 ? 128 : 0),
        line_(padded(count)) {
    const auto& scales = tensor.quantisation.scale;
    for (size_t c = 0; c < 3; ++c) {
      const float scale = scales.empty() ? 1 : scales[std::min(c, scales.size() - 1)];
      map_.gain[c] /= scale;
      map_.offset[c] = (map_.offset[c] / scale) + tensor.quantisation.stored(0, c) + static_cast<float>(lift_);
    }
  }

  void write(const Lines& lines, int x, int y) {
    for (int c = 0; c < tensor_.shape[1]; ++c) {
      if (tensor_.type == ElementType::f32) {
        convert_channel(lines, map_, c, line_.size(), line_.data());
      } else {
        convert_channel(lines, map_, c, line_.size(), lift_, reinterpret_cast<std::uint8_t*>(line_.data()));
      }
      const auto& strides = tensor_.strides;
      std::memcpy(tensor_.data + (c * strides[1]) + (y * strides[2]) + (x * strides[3]), line_.data(),
                  count_ * strides[3]);
    }
  }

 private:
  const Tensor& tensor_;
  ColourMap map_;
  int count_;
  std::uint8_t lift_;
  std::vector<float> line_;
};

void store_padding(const View& view, const ColourMap& map, const Tensor& tensor) {
  const auto [width, height] = view.input;
  const Rect& content = view.content;
  std::vector<float> pixels(3 * static_cast<size_t>(width));
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = map.pad[i % 3];
  // Converting each pixel is slow for bytes, so their rows are copied from the first that is all padding.
  const bool planar = tensor.strides[3] == type_size(tensor.type);
  const auto planes = planar ? tensor.shape[1] : 1;
  const std::byte* blank = nullptr;
  for (int y = 0; y < height; ++y) {
    const bool crosses = y >= content.y && y < content.y + content.height;
    const int right = crosses ? content.x + content.width : 0;
    std::byte* row = tensor.data + (y * tensor.strides[2]);
    if (!crosses && blank != nullptr) {
      for (int c = 0; c < planes; ++c)
        std::memcpy(row + (c * tensor.strides[1]), blank + (c * tensor.strides[1]), width * tensor.strides[3]);
      continue;
    }
    store_pixels(pixels.data(), crosses ? content.x : 0, tensor, 0, y, false);
    store_pixels(pixels.data(), width - right, tensor, right, y, false);
    if (!crosses && (planar || has_packed_bytes(tensor))) blank = row;
  }
}

// Its corners may reach beyond the frame, and are padding there.
void sample_slanted(const Image& image, const View& view, const ColourMap& colours, const Tensor& tensor) {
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
      std::ranges::copy(colours.pad, &pixels[3L * i]);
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
  if (!turned && PlaneWriter::suits(tensor)) {
    PlaneWriter planes(tensor, colours, along.count);
    for (int line = 0; line < across.count; ++line) planes.write(scaler.scale(line), content.x, content.y + line);
    return;
  }
  if (!turned && has_packed_bytes(tensor)) {
    std::vector<std::uint8_t> bytes(3 * padded(along.count));
    std::byte* row = tensor.data + (content.y * tensor.strides[2]) + (content.x * tensor.strides[3]);
    for (int line = 0; line < across.count; ++line, row += tensor.strides[2]) {
      convert_line(scaler.scale(line), colours, padded(along.count), bytes.data());
      std::memcpy(row, bytes.data(), size_t{3} * along.count);
    }
    return;
  }
  std::vector<float> pixels(3 * padded(along.count));
  for (int line = 0; line < across.count; ++line) {
    convert_line(scaler.scale(line), colours, padded(along.count), pixels.data());
    store_pixels(pixels.data(), along.count, tensor, content.x + (turned ? line : 0), content.y + (turned ? 0 : line),
                 turned);
  }
}

void sample_channels(const Image& image, const View& view, const ColourMap& colours, const Tensor& tensor) {
  view.is_straight_in(image.geometry.stored) ? sample_straight(image, view, colours, tensor)
                                             : sample_slanted(image, view, colours, tensor);
  store_padding(view, colours, tensor);
}

void sample_yuv(const Image& image, const View& view, float pad, const Tensor& tensor) {
  const ColourMap colours = map_to_yuv(image.colour, tensor.layout, pad);
  if (image.colour.space == Colour::Space::yuv && view.is_upright_in(image.geometry.stored)) {
    return scale_yuv(image, view, colours, tensor);
  }
  const auto [width, height] = view.input;
  std::vector<std::uint8_t> bytes(size_t{3} * width * height);
  const Tensor planes = dense_tensor("", ElementType::u8, {1, 3, height, width}, bytes.data());
  sample_channels(image, view, colours, planes);
  subsample_yuv(planes, tensor);
}

}  // namespace

void sample(const Image& image, const View& view, const PixelFormat& format, const Tensor& tensor) {
  const Tensor target = tensor.in_layout(Layout::nchw);
  const auto [width, height] = view.input;
  if (!target.is_yuv() && target.type != ElementType::other) {
    if (target.shape == Shape{1, 3, height, width})
      return sample_channels(image, view, map_to_rgb(image.colour, format), target);
    if (target.shape == Shape{1, 1, height, width})
      return sample_channels(image, view, map_to_grey(image.colour, format), target);
  } else if (target.type == ElementType::u8 && width % 2 == 0 && height % 2 == 0 &&
             target.shape == Shape{1, height / 2 * 3L, width}) {
    return sample_yuv(image, view, format.pad, target);
  }
  throw ConfigError("cannot sample a {}x{} view into a {} tensor of shape {}", width, height, type_name(tensor.type),
                    shape_text(tensor.shape));
}

Image yuv_image(const Tensor& tensor) {
  const auto* luma = reinterpret_cast<const std::uint8_t*>(tensor.data);
  const Size size = picture_size(tensor);
  const auto pitch = static_cast<std::ptrdiff_t>(tensor.strides[1]);
  Image image = nv12_image(luma, luma + (size.height * pitch), size, pitch, full_bt601);
  if (tensor.layout == Layout::nv21) std::swap(image.components[1], image.components[2]);
  return image;
}

Size picture_size(const Tensor& tensor) {
  const Shape sides = tensor.in_layout(Layout::nchw).shape;
  if (tensor.is_yuv()) return {static_cast<int>(sides[2]), static_cast<int>(sides[1] / 3 * 2)};
  return {static_cast<int>(sides[3]), static_cast<int>(sides[2])};
}

}  // namespace fovea
