#include "framework/image/sample_yuv.hpp"

#include <cmath>
#include <cstring>

#include "framework/image/scaler.hpp"

namespace fovea {
namespace {

std::byte* row_of(const Tensor& tensor, int row) {
  return tensor.data + (row * tensor.strides[1]);
}

}  // namespace

void scale_yuv(const Image& image, const View& view, const ColourMap& colours, const Tensor& tensor) {
  const auto [width, height] = view.input;
  const auto [left, top, columns, rows] = view.content;
  if (Size{columns, rows} != view.input) {
    for (int row = 0; row < height / 2 * 3; ++row)
      std::memset(row_of(tensor, row), static_cast<int>(std::lrint(colours.pad[row < height ? 0 : 1])), width);
  }
  const Affine& map = view.to_frame;
  const auto luma_axis = [](int first, int count, double origin, double step) {
    return Axis{count, origin + (first * step), step};
  };
  // It also covers a pair of which only one pixel shows the picture.
  const auto chroma_axis = [&](int first, int count, double origin, double step) {
    return luma_axis(first / 2, ((first + count + 1) / 2) - (first / 2), origin, 2 * step);
  };
  const Axis pairs = chroma_axis(left, columns, map.x0, map.xx);
  Scaler luma(image, luma_axis(left, columns, map.x0, map.xx), luma_axis(top, rows, map.y0, map.yy), 0, 0);
  Scaler chroma(image, pairs, chroma_axis(top, rows, map.y0, map.yy), 1, 2);

  // Between two colour matrices, the luma depends on the chroma too.
  ColourMap to_luma = colours;
  to_luma.matrix[0] = {colours.matrix[0][0], 1, 0};
  std::vector<float> in_luma((2 * padded(pairs.count)) + 1);
  std::vector<std::uint8_t> line(2 * padded(pairs.count));
  for (int y = top; y < top + rows; ++y) {
    if (y == top || y % 2 == 0) {
      const Lines lines = chroma.scale((y / 2) - (top / 2));
      convert_chroma(lines[1], lines[2], colours, padded(pairs.count), line.data(), in_luma.data());
      std::memcpy(row_of(tensor, height + (y / 2)) + (left - (left % 2)), line.data(), size_t{2} * pairs.count);
    }
    const float* added = &in_luma[left % 2];
    convert_channel({luma.scale(y - top)[0], added, added}, to_luma, 0, padded(columns), 0, line.data());
    std::memcpy(row_of(tensor, y) + left, line.data(), columns);
  }
}

void subsample_yuv(const Tensor& planes, const Tensor& tensor) {
  const auto [width, height] = picture_size(tensor);
  const auto source = [&](int c, int y) {
    return reinterpret_cast<const std::uint8_t*>(planes.data + (c * planes.strides[1]) + (y * planes.strides[2]));
  };
  for (int y = 0; y < height; ++y) std::memcpy(row_of(tensor, y), source(0, y), width);
  for (int y = 0; y < height; y += 2) {
    for (int c = 1; c < 3; ++c) {
      const std::uint8_t* upper = source(c, y);
      const std::uint8_t* lower = source(c, y + 1);
      std::byte* out = row_of(tensor, height + (y / 2)) + c - 1;
      for (int x = 0; x < width; x += 2)
        out[x] = static_cast<std::byte>((upper[x] + upper[x + 1] + lower[x] + lower[x + 1] + 2) / 4);
    }
  }
}

}  // namespace fovea
