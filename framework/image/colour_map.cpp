#include "framework/image/colour_map.hpp"

namespace fovea {
namespace {

using Row = std::array<double, 3>;
using Matrix = std::array<Row, 3>;

constexpr double red_weight = full_bt601.kr;
constexpr double blue_weight = full_bt601.kb;
constexpr Row luma_mix{red_weight, 1 - red_weight - blue_weight, blue_weight};

// Each row of `mix` makes a channel of red, green and blue.
ColourMap mixing(const Colour& colour, const Matrix& mix) {
  const double luma = colour.full_range ? 1 : 255.0 / 219;
  const double chroma = colour.full_range ? 2 : 2 * 255.0 / 224;
  const double black = colour.full_range ? 0 : 16;
  Matrix rgb{{{luma, 0, 0}, {0, luma, 0}, {0, 0, luma}}};
  Row zero{black, black, black};
  if (colour.space == Colour::Space::yuv) {
    const double red = chroma * (1 - colour.kr);
    const double blue = chroma * (1 - colour.kb);
    const double kg = 1 - colour.kr - colour.kb;
    rgb = {{{luma, 0, red}, {luma, -blue * colour.kb / kg, -red * colour.kr / kg}, {luma, blue, 0}}};
    zero = {black, 128, 128};
  }
  ColourMap map{.gain = {1, 1, 1}};
  for (int c = 0; c < 3; ++c) {
    for (int k = 0; k < 3; ++k) {
      const double weight = (mix[c][0] * rgb[0][k]) + (mix[c][1] * rgb[1][k]) + (mix[c][2] * rgb[2][k]);
      map.matrix[c][k] = static_cast<float>(weight / blend_unit);
      map.bias[c] -= static_cast<float>(weight * zero[k]);
    }
  }
  return map;
}

ColourMap normalised(ColourMap map, const PixelFormat& format) {
  for (int c = 0; c < 3; ++c) {
    map.gain[c] = format.scale / format.deviation[c];
    map.offset[c] = -format.mean[c] / format.deviation[c];
    map.pad[c] = (format.pad * map.gain[c]) + map.offset[c];
  }
  return map;
}

// How far red or blue lies from the luma, within -1/2 and 1/2.
Row chroma_mix(int primary) {
  Row row{};
  for (int k = 0; k < 3; ++k) row[k] = ((k == primary ? 1 : 0) - luma_mix[k]) / (2 * (1 - luma_mix[primary]));
  return row;
}

}  // namespace

ColourMap map_to_rgb(const Colour& from, const PixelFormat& format) {
  Matrix mix{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  if (format.order == ChannelOrder::bgr) std::swap(mix[0], mix[2]);
  return normalised(mixing(from, mix), format);
}

ColourMap map_to_grey(const Colour& from, const PixelFormat& format) {
  return normalised(mixing(from, {luma_mix}), format);
}

ColourMap map_to_yuv(const Colour& from, Layout layout, float pad) {
  const int first = layout == Layout::nv12 ? 2 : 0;
  ColourMap map = mixing(from, {luma_mix, chroma_mix(first), chroma_mix(2 - first)});
  map.bias[1] += 128;
  map.bias[2] += 128;
  map.pad = {pad, 128, 128};
  return map;
}

}  // namespace fovea
