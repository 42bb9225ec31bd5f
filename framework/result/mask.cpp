#include "framework/result/mask.hpp"

#include <algorithm>
#include <cmath>

#include "framework/result/result.hpp"

namespace fovea {
namespace {

// A centre that lies on the edge between two cells must not fall to either side by rounding.
constexpr double nudge = 1e-7;

// How one axis of the frame runs through an overlay's cells. Pixel i has its centre at start + i * step, in cells.
struct Axis {
  int first;  // the pixels inside the bounds
  int end;
  double start;
  double step;
  int cells;
  std::ptrdiff_t stride;

  [[nodiscard]] double position(int pixel) const { return start + (pixel * step); }
  [[nodiscard]] std::ptrdiff_t offset(double cell) const {
    return static_cast<std::ptrdiff_t>(std::clamp<double>(cell, 0, cells - 1)) * stride;
  }
  [[nodiscard]] std::ptrdiff_t nearest(int pixel) const { return offset(position(pixel) + nudge); }
};

// Along the frame's width, and down its height.
template <typename T>
std::pair<Axis, Axis> find_axes(const Overlay<T>& overlay, Size frame) {
  const Affine map = Affine::shift(0.5, 0.5).then(overlay.to_frame.inverse());
  const Box box = overlay.bounds.clipped({0, 0, frame.width, frame.height});
  const auto pixel = [](float edge) { return static_cast<int>(std::ceil(edge - 0.5F)); };
  const auto [columns, rows] = overlay.size;
  const int left = pixel(box.left);
  const int right = pixel(box.right);
  const int top = pixel(box.top);
  const int bottom = pixel(box.bottom);
  if (map.xx == 0) return {{left, right, map.y0, map.yx, rows, columns}, {top, bottom, map.x0, map.xy, columns, 1}};
  return {{left, right, map.x0, map.xx, columns, 1}, {top, bottom, map.y0, map.yy, rows, columns}};
}

// Pixels in a row whose centres lie in one cell, or between the centres of the same two cells.
struct Span {
  int first;
  int end;
  double cell;
};

std::vector<Span> find_spans(const Axis& axis, double shift) {
  std::vector<Span> spans;
  for (int pixel = axis.first; pixel < axis.end; ++pixel) {
    const double cell = std::floor(axis.position(pixel) + shift);
    if (spans.empty() || spans.back().cell != cell) spans.push_back({pixel, pixel, cell});
    ++spans.back().end;
  }
  return spans;
}

// Calls `found(x, top, bottom)` for the pieces of the object, column by column and from the top down. Between two cells
// the value is linear, so the work grows with the cells of a column and not with its pixels.
template <typename Found>
void trace(const Mask& mask, Size frame, const Found& found) {
  const auto [across, down] = find_axes(mask, frame);
  const auto spans = find_spans(down, -0.5);
  for (int x = across.first; x < across.end; ++x) {
    const double column = std::floor(across.position(x) - 0.5);
    const auto weight = static_cast<float>(across.position(x) - 0.5 - column);
    const float* left = mask.cells->data() + across.offset(column);
    const float* right = mask.cells->data() + across.offset(column + 1);
    const auto value = [&](std::ptrdiff_t at) { return left[at] + (weight * (right[at] - left[at])); };
    for (auto [top, bottom, row] : spans) {
      const float before = value(down.offset(row));
      const float after = value(down.offset(row + 1));
      if (!(before > 0 && after > 0)) {
        if (!(before > 0 || after > 0)) continue;
        const auto inside = [&, &axis = down, start = row + 0.5](int y) {
          return before + ((axis.position(y) - start) * (after - before)) > 0;
        };
        while (top < bottom && !inside(top)) ++top;
        while (top < bottom && !inside(bottom - 1)) --bottom;
      }
      if (top < bottom) found(x, top, bottom);
    }
  }
}

// The overlay under a map that slants it, as upright cells of half the size.
template <typename T>
Overlay<T> slanted(const Overlay<T>& overlay, const Affine& map, const Rect& frame, T outside) {
  const Box bounds = map(overlay.bounds).clipped(frame);
  const Affine to_frame = overlay.to_frame.then(map);
  const double side = std::max(std::sqrt(std::abs((to_frame.xx * to_frame.yy) - (to_frame.xy * to_frame.yx))) / 2, 1.0);
  const Size size{1 + static_cast<int>(bounds.width() / side), 1 + static_cast<int>(bounds.height() / side)};
  const Affine upright = Affine::scale(side, side).then(Affine::shift(bounds.left, bounds.top));
  const Affine to_cells = Affine::shift(0.5, 0.5).then(upright).then(to_frame.inverse());
  const Box covered = overlay.to_frame.inverse()(overlay.bounds).intersection(Box::of(overlay.size));
  std::vector<T> cells;
  cells.reserve(size_t{1} * size.width * size.height);
  for (int row = 0; row < size.height; ++row) {
    for (int column = 0; column < size.width; ++column) {
      const auto [x, y] = to_cells.point(static_cast<float>(column), static_cast<float>(row));
      const bool inside = x >= covered.left && x < covered.right && y >= covered.top && y < covered.bottom;
      cells.push_back(inside ? (*overlay.cells)[(static_cast<size_t>(y) * overlay.size.width) + static_cast<size_t>(x)]
                             : outside);
    }
  }
  return {size, std::make_shared<const std::vector<T>>(std::move(cells)), upright, bounds};
}

}  // namespace

template <typename T>
void Overlay<T>::move(const Affine& map, const Rect& frame) {
  if (map.keeps_axes()) {
    to_frame = to_frame.then(map);
    bounds = map(bounds).clipped(frame);
  } else {
    *this = slanted(*this, map, frame, static_cast<T>(std::is_floating_point_v<T> ? -1 : no_class));
  }
}

template struct Overlay<float>;
template struct Overlay<std::uint8_t>;

std::string ClassMap::label(int class_id) const {
  return label_of(labels ? *labels : std::span<const std::string>(), class_id, class_id);
}

Rle draw_runs(const Mask& mask, Size frame) {
  RleWriter writer(frame);
  trace(mask, frame, [&](int x, int top, int bottom) { writer.add(x, top, bottom); });
  return writer.finish();
}

std::vector<std::uint8_t> draw_pixels(const Mask& mask, Size frame) {
  std::vector<std::uint8_t> pixels(static_cast<size_t>(frame.width) * frame.height);
  trace(mask, frame, [&](int x, int top, int bottom) {
    for (std::ptrdiff_t y = top; y < bottom; ++y) pixels[(y * frame.width) + x] = 1;
  });
  return pixels;
}

std::map<int, Rle> draw_regions(const ClassMap& map, Size frame) {
  const auto [across, down] = find_axes(map, frame);
  const auto spans = find_spans(down, nudge);
  std::map<int, RleWriter> writers;
  std::vector<std::pair<RleWriter*, Span>> runs;  // of one column; the span's cell is its class
  for (int x = across.first; x < across.end; ++x) {
    if (x == across.first || across.nearest(x) != across.nearest(x - 1)) {
      runs.clear();
      const std::uint8_t* column = map.cells->data() + across.nearest(x);
      for (const auto& [top, bottom, row] : spans) {
        const int class_id = column[down.offset(row)];
        if (runs.empty() || runs.back().second.cell != class_id) {
          runs.emplace_back(&writers.try_emplace(class_id, frame).first->second, Span{top, top, 1.0 * class_id});
        }
        runs.back().second.end = bottom;
      }
    }
    for (const auto& [writer, run] : runs) writer->add(x, run.first, run.end);
  }
  writers.erase(no_class);
  std::map<int, Rle> regions;
  for (auto& [class_id, writer] : writers) regions[class_id] = writer.finish();
  return regions;
}

std::vector<std::uint8_t> draw_pixels(const ClassMap& map, Size frame) {
  const auto [across, down] = find_axes(map, frame);
  std::vector<std::uint8_t> pixels(static_cast<size_t>(frame.width) * frame.height, no_class);
  std::vector<std::ptrdiff_t> columns;
  for (int x = across.first; x < across.end; ++x) columns.push_back(across.nearest(x));
  if (columns.empty()) return pixels;
  const bool in_a_row = std::ranges::adjacent_find(columns, [](auto a, auto b) { return b != a + 1; }) == columns.end();
  for (int y = down.first; y < down.end; ++y) {
    const std::uint8_t* row = map.cells->data() + down.nearest(y);
    std::uint8_t* out = pixels.data() + (static_cast<std::ptrdiff_t>(y) * frame.width) + across.first;
    if (in_a_row) {
      std::copy_n(row + columns[0], columns.size(), out);
    } else {
      std::ranges::transform(columns, out, [&](std::ptrdiff_t column) { return row[column]; });
    }
  }
  return pixels;
}

}  // namespace fovea
