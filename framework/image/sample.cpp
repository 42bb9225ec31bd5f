// Each line of the tensor needs two rows of each component. They are blended first, where samples lie side by side,
// and the few that the line needs are then gathered from the blend. Colour is converted last, at the tensor's size.
#include "framework/image/sample.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "framework/image/sample_kernels.hpp"
#include "framework/support/error.hpp"

namespace fovea {
namespace {

// Tensor pixel i of a run of `count` has its centre at frame coordinate start + (i + 0.5) * step.
struct Axis {
  int count;
  double start;
  double step;
};

// The first of the two samples around a position, and the share of the second.
struct Tap {
  int index;
  float weight;
};

Tap find_tap(const Axis& axis, int i, int frame_side, int shift, bool cosited) {
  const double position = axis.start + ((i + 0.5) * axis.step);
  const double factor = 1 << shift;
  const int last = (frame_side - 1) >> shift;
  const double exact = std::clamp<double>((position - (cosited ? 0.5 : factor / 2)) / factor, 0, last);
  const int index = static_cast<int>(exact);
  return {index, static_cast<float>(exact - index)};
}

// Scales one component, a line at a time.
class ComponentScaler {
 public:
  ComponentScaler(const Image& image, const Component& component, const Axis& along, const Axis& across)
      : image_(image),
        component_(component),
        across_(across),
        indices_(padded(along.count)),
        weights_(indices_.size()),
        line_(indices_.size()) {
    const int width = image.geometry.stored.width;
    const auto tap = [&](int i) { return find_tap(along, i, width, component.shift_x, image.colour.chroma_left); };
    const auto [first, last] = std::minmax({tap(0).index, tap(along.count - 1).index});
    first_ = first * component.step;
    span_ = (std::min(last + 1, (width - 1) >> component.shift_x) - first + 1) * component.step;
    blend_.resize(span_ + component.step + 2);  // the last tap's unweighted neighbour is read too
    for (int i = 0; i < along.count; ++i) {
      const auto [index, weight] = tap(i);
      indices_[i] = ((index - first) * component.step) + component.offset;
      weights_[i] = weight;
    }
  }

  // `previous` has just scaled the same line. If it reads the same bytes, its blend serves this component too.
  const float* scale(int line, const ComponentScaler* previous) {
    const auto& c = component_;
    if (previous != nullptr && previous->component_.plane == c.plane && previous->component_.step == c.step) {
      blended_ = previous->blended_;
    } else {
      blend_rows(rows(line), rows(std::min(line + 1, across_.count - 1)), c.depth, span_, blend_.data());
      blended_ = blend_.data();
    }
    gather_line(blended_, c.step, indices_.data(), weights_.data(), line_.size(), line_.data());
    return line_.data();
  }

 private:
  [[nodiscard]] RowPair rows(int line) const {
    const auto& c = component_;
    const auto [row, weight] =
        find_tap(across_, line, image_.geometry.stored.height, c.shift_y, image_.colour.chroma_top);
    const std::uint8_t* upper = c.plane + (row * c.row_stride) + (c.depth > 8 ? 2 * first_ : first_);
    return {upper, weight > 0 ? upper + c.row_stride : upper, weight};
  }

  const Image& image_;
  const Component& component_;
  Axis across_;
  int first_;  // the samples of a row that are blended
  int span_;
  std::vector<std::int32_t> indices_;
  std::vector<float> weights_;
  std::vector<float> line_;
  std::vector<std::uint16_t> blend_;
  const std::uint16_t* blended_ = nullptr;
};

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
  const bool floats = tensor.type == ElementType::f32;
  if (floats && channel_stride == sizeof(float) && pixel_stride == 3 * sizeof(float)) {
    std::memcpy(out, pixels, count * pixel_stride);
    return;
  }
  for (int i = 0; i < count; ++i, out += pixel_stride) {
    for (int c = 0; c < 3; ++c, ++pixels) {
      if (floats) {
        std::memcpy(out + (c * channel_stride), pixels, sizeof(float));
      } else {
        out[c * channel_stride] = static_cast<std::byte>(std::lrint(std::clamp(*pixels, 0.0F, 255.0F)));
      }
    }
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

}  // namespace

void sample(const Image& image, const View& view, const PixelFormat& format, const Tensor& tensor) {
  const bool fits = tensor.shape == Shape{1, 3, view.input.height, view.input.width};
  if (!fits || (tensor.type != ElementType::f32 && tensor.type != ElementType::u8)) {
    throw Error("cannot sample a {}x{} view into a {} tensor of shape {}", view.input.width, view.input.height,
                type_name(tensor.type), shape_text(tensor.shape));
  }
  // A line follows a row of the frame, so for a frame stored on its side it is a column of the tensor.
  const Rect& content = view.content;
  const Affine map = Affine::shift(content.x, content.y).then(view.to_frame);
  const bool turned = map.xx == 0;
  const Axis along = turned ? Axis{content.height, map.x0, map.xy} : Axis{content.width, map.x0, map.xx};
  const Axis across = turned ? Axis{content.width, map.y0, map.yx} : Axis{content.height, map.y0, map.yy};

  std::vector<ComponentScaler> scalers;
  const size_t count = image.colour.space == Colour::Space::gray ? 1 : 3;
  scalers.reserve(count);
  for (size_t c = 0; c < count; ++c) scalers.emplace_back(image, image.components[c], along, across);

  const ColourMap colours = colour_map(image.colour, format);
  std::vector<float> pixels(3 * padded(along.count));
  for (int line = 0; line < across.count; ++line) {
    std::array<const float*, 3> lines{};
    for (size_t c = 0; c < 3; ++c) {
      lines[c] = c < count ? scalers[c].scale(line, c > 0 ? &scalers[c - 1] : nullptr) : lines[0];
    }
    convert_line(lines, colours, padded(along.count), pixels.data());
    store_pixels(pixels.data(), along.count, tensor, content.x + (turned ? line : 0), content.y + (turned ? 0 : line),
                 turned);
  }
  store_padding(view, colours, format.pad, tensor);
}

}  // namespace fovea
