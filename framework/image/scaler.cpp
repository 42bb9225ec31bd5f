#include "framework/image/scaler.hpp"

#include <algorithm>
#include <cstring>

namespace fovea {
namespace {

// The first of the two samples around a position, and the share of the second.
struct Tap {
  int index;
  float weight;
};

Tap find_tap(double position, int frame_side, int shift, bool cosited) {
  const double factor = 1 << shift;
  const int last = (frame_side - 1) >> shift;
  const double exact = std::clamp<double>((position - (cosited ? 0.5 : factor / 2)) / factor, 0, last);
  const int index = static_cast<int>(exact);
  return {index, static_cast<float>(exact - index)};
}

Tap column_tap(const Image& image, const Component& component, double x) {
  return find_tap(x, image.geometry.stored.width, component.shift_x, image.colour.chroma_left);
}

Tap row_tap(const Image& image, const Component& component, double y) {
  return find_tap(y, image.geometry.stored.height, component.shift_y, image.colour.chroma_top);
}

double centre(const Axis& axis, int i) {
  return axis.start + ((i + 0.5) * axis.step);
}

float sample_at(const Component& c, int column, int row) {
  const std::uint8_t* start = c.plane + (row * c.row_stride);
  const std::ptrdiff_t index = (std::ptrdiff_t{column} * c.step) + c.offset;
  if (c.depth == 8) return static_cast<float>(start[index] * blend_unit);
  std::uint16_t word = 0;
  std::memcpy(&word, start + (2 * index), sizeof word);
  return static_cast<float>(word << (16 - c.depth));
}

}  // namespace

Scaler::Scaler(const Image& image, const Axis& along, const Axis& across, int first, int last)
    : image_(image), across_(across), first_(first) {
  if (image.colour.space == Colour::Space::gray) first_ = last = 0;
  const size_t count = padded(along.count);
  for (int c = first_; c <= last; ++c) {
    const Component& component = image.components[c];
    const auto tap = [&](int i) { return column_tap(image, component, centre(along, i)); };
    const auto [low, high] = std::minmax({tap(0).index, tap(along.count - 1).index});
    const int span =
        (std::min(high + 1, (image.geometry.stored.width - 1) >> component.shift_x) - low + 1) * component.step;
    // The last tap's unweighted neighbour is read too.
    Part part{&component,
              low * component.step,
              span,
              std::vector<std::int32_t>(count),
              std::vector<float>(count),
              std::vector<float>(count),
              std::vector<std::uint16_t>(span + component.step + (2 * widest_vector))};
    for (int i = 0; i < along.count; ++i) {
      const auto [index, weight] = tap(i);
      part.indices[i] = ((index - low) * component.step) + component.offset;
      part.weights[i] = weight;
    }
    parts_.push_back(std::move(part));
  }
}

RowPair Scaler::rows(const Part& part, int line) const {
  const Component& c = *part.component;
  const auto [row, weight] = row_tap(image_, c, centre(across_, line));
  const std::uint8_t* upper = c.plane + (row * c.row_stride) + (c.depth > 8 ? 2 * part.first : part.first);
  return {upper, weight > 0 ? upper + c.row_stride : upper, weight};
}

Lines Scaler::scale(int line) {
  const float* any = parts_[0].line.data();
  Lines lines{any, any, any};
  const Part* blended = nullptr;
  for (int index = first_; Part& part : parts_) {
    const Component& c = *part.component;
    // Components that lie in the same bytes share a blend.
    if (blended == nullptr || blended->component->plane != c.plane || blended->component->step != c.step) {
      blend_rows(rows(part, line), rows(part, std::min(line + 1, across_.count - 1)), c.depth, part.span,
                 part.blend.data());
      blended = &part;
    }
    gather_line(blended->blend.data(), c.step, part.indices.data(), part.weights.data(), part.line.size(),
                part.line.data());
    lines[index++] = part.line.data();
  }
  return lines;
}

Lines scale_slanted(const Image& image, const Affine& to_frame, int count, std::vector<float>& lines) {
  const size_t length = padded(count);
  const size_t components = image.colour.space == Colour::Space::gray ? 1 : 3;
  lines.resize(components * length);
  for (int i = 0; i < count; ++i) {
    const auto [x, y] = to_frame.point(static_cast<float>(i) + 0.5F, 0.5F);
    for (size_t index = 0; index < components; ++index) {
      const Component& c = image.components[index];
      const Tap column = column_tap(image, c, x);
      const Tap row = row_tap(image, c, y);
      const auto across = [&](int at) {
        const float first = sample_at(c, column.index, at);
        return column.weight > 0 ? first + (column.weight * (sample_at(c, column.index + 1, at) - first)) : first;
      };
      const float upper = across(row.index);
      lines[(index * length) + i] = row.weight > 0 ? upper + (row.weight * (across(row.index + 1) - upper)) : upper;
    }
  }
  return {lines.data(), lines.data() + (1 % components * length), lines.data() + (2 % components * length)};
}

}  // namespace fovea
