#include "framework/effort/changes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

namespace fovea {
namespace {

constexpr int cell_side = 4;  // in pixels of the level
constexpr int last_base = 20;
// A cell has changed if it differs by more than a multiple of what most cells do. The bounds are in grey levels a
// pixel; the upper one holds when the camera moves, and most cells differ in earnest.
constexpr int noise_multiple = 3;
constexpr int least_difference = 5;
constexpr int most_difference = 16;
constexpr int darkest = 24;  // below it, a ratio of brightness is mostly noise
constexpr size_t samples = 256;

template <typename T>
T middle(std::vector<T> values) {
  const auto half = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, half);
  return *half;
}

// An odd step, so that the samples do not line up in a few columns.
size_t sample_step(size_t count) {
  return (count / samples) | 1U;
}

int side_in(size_t plane) {
  return plane == 0 ? cell_side : cell_side / 2;
}

// Rows are padded so that this can take them in blocks, which compilers turn into vector code.
constexpr size_t block = 32;

size_t pitch_of(Size cells, size_t plane) {
  return ((size_t{1} * cells.width * side_in(plane)) + block - 1) / block * block;
}

// Adds up the differences of each column in a row of cells. `gain` is in 128ths.
template <int side>
void add_differences(const std::uint8_t* now, const std::uint8_t* then, size_t pitch, std::uint16_t gain, Size cells,
                     std::uint16_t* sums) {
  for (size_t start = 0; start < pitch; start += block) {
    std::array<std::uint16_t, block> columns{};
    for (size_t row = start; row < side * pitch; row += pitch) {
      for (size_t x = 0; x < block; ++x) {
        const std::uint16_t expected = static_cast<std::uint16_t>((then[row + x] * gain) + 64) >> 7U;
        columns[x] += std::abs(static_cast<std::int16_t>(now[row + x] - std::min<std::uint16_t>(expected, 255)));
      }
    }
    const size_t end = std::min<size_t>(cells.width, (start + block) / side);
    for (size_t cell = start / side, x = 0; cell < end; ++cell, x += side)
      sums[cell] += std::accumulate(&columns[x], &columns[x] + side, 0);
  }
}

}  // namespace

const ChangeMap& Changes::compare(const Pyramid& frame, float grain) {
  int level = 4;
  const auto side_at = [](int base) { return static_cast<float>(cell_side << (base / 4)); };
  while (level < last_base && side_at(level + 4) <= grain && !frame.shape(level + 4).empty()) level += 4;
  const LevelShape shape = frame.shape(level);
  const auto count = [](int pixels) { return std::max(1, (pixels + cell_side - 1) / cell_side); };
  const Size cells{count(shape.geometry.stored.width), count(shape.geometry.stored.height)};
  if (std::exchange(frame_, frame.geometry().stored) != frame_ || cells != map_.size) current_ = reference_ = {};
  map_.size = cells;
  map_.side = side_at(level);
  map_.values.assign(size_t{1} * cells.width * cells.height, 1);
  if (!shape.empty()) copy(frame.level(level));
  if (reference_[0].empty()) return map_;

  measure_gain();
  measure_differences();
  std::vector<std::uint16_t> some;
  for (size_t i = 0; i < differences_.size(); i += sample_step(differences_.size())) some.push_back(differences_[i]);
  constexpr int area = cell_side * cell_side;
  const int limit = std::clamp(noise_multiple * middle(some), least_difference * area, most_difference * area);
  std::ranges::transform(differences_, map_.values.begin(), [&](int difference) { return difference > limit; });
  return map_;
}

void Changes::copy(const Image& level) {
  for (size_t plane = 0; plane < current_.size(); ++plane) {
    const Component& from = level.components[plane];
    const size_t pitch = pitch_of(map_.size, plane);
    const int width = level.geometry.stored.width >> from.shift_x;
    current_[plane].resize(pitch * map_.size.height * side_in(plane));
    for (int y = 0; y < level.geometry.stored.height >> from.shift_y; ++y) {
      const std::uint8_t* row = from.plane + (y * from.row_stride) + from.offset;
      std::uint8_t* to = &current_[plane][y * pitch];
      if (from.step == 1) std::copy_n(row, width, to);
      for (std::ptrdiff_t x = 0; from.step > 1 && x < width; ++x) to[x] = row[x * from.step];
    }
  }
}

void Changes::measure_gain() {
  std::vector<float> ratios{1};
  for (size_t i = 0; i < current_[0].size(); i += sample_step(current_[0].size())) {
    if (reference_[0][i] > darkest)
      ratios.push_back(static_cast<float>(current_[0][i]) / static_cast<float>(reference_[0][i]));
  }
  gain_ = std::clamp(middle(std::move(ratios)), 0.5F, 2.0F);
}

void Changes::measure_differences() {
  differences_.assign(map_.values.size(), 0);
  for (size_t plane = 0; plane < current_.size(); ++plane) {
    const size_t pitch = pitch_of(map_.size, plane);
    const auto add = plane == 0 ? add_differences<cell_side> : add_differences<cell_side / 2>;
    const auto gain = static_cast<std::uint16_t>(std::lround(128 * (plane == 0 ? gain_ : 1)));
    for (size_t row = 0; std::cmp_less(row, map_.size.height); ++row) {
      const size_t start = row * side_in(plane) * pitch;
      add(&current_[plane][start], &reference_[plane][start], pitch, gain, map_.size,
          &differences_[row * map_.size.width]);
    }
  }
}

void Changes::accept(const Box& region) {
  const Box part = Affine::scale(1 / map_.side, 1 / map_.side)(region).intersection(Box::of(map_.size));
  if (reference_[0].empty() || !region.has_area() || !part.has_area()) return;
  std::array<std::uint8_t, 256> in_old_light{};
  for (int value = 0; auto& old : in_old_light)
    old = static_cast<std::uint8_t>(std::min(255.0F, std::round(static_cast<float>(value++) / gain_)));
  const Rect cells = part.pixels();
  for (size_t plane = 0; plane < current_.size(); ++plane) {
    const size_t side = side_in(plane);
    for (size_t y = cells.y * side; y < (cells.y + cells.height) * side; ++y) {
      const size_t start = (y * pitch_of(map_.size, plane)) + (cells.x * side);
      const auto row = std::span(current_[plane]).subspan(start, cells.width * side);
      std::ranges::transform(row, &reference_[plane][start],
                             [&](std::uint8_t value) { return plane == 0 ? in_old_light[value] : value; });
    }
  }
}

void Changes::accept_all() {
  reference_ = current_;
}

}  // namespace fovea
