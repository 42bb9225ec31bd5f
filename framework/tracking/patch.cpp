#include "framework/tracking/patch.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "framework/image/pixel.hpp"

namespace fovea {
namespace {

constexpr int side = Patch::side;
constexpr int reach = 7;
constexpr int window = side + (2 * reach);
constexpr int places = (2 * reach) + 1;
// The share of a box that the patch shows. The rim is mostly background.
constexpr float core_x = 0.7F;
constexpr float core_y = 0.8F;
constexpr float pull = 0.01F;     // towards the expected place, for each squared step from it
constexpr float least_noise = 2;  // in grey levels

// `count` pixels a side around the middle of the box, each the mean of four of the frame.
template <int count>
auto sample_around(const Image& frame, const Box& box) {
  const Component& from = frame.components[frame.colour.space == Colour::Space::rgb ? 1 : 0];
  std::array<std::ptrdiff_t, size_t{2} * count> columns{};
  std::array<const std::uint8_t*, size_t{2} * count> rows{};
  for (int tap = 0; tap < 2 * count; ++tap) {
    const auto pixel = [&](float centre, float length, int size) {
      const float at = centre + ((static_cast<float>(tap - count) + 0.5F) * length / (2 * side));
      return static_cast<int>(std::clamp(at, 0.0F, static_cast<float>(size - 1)));
    };
    const auto [width, height] = frame.geometry.stored;
    columns[tap] = offset_of(from, {pixel(box.centre_x(), core_x * box.width(), width), 0}) - offset_of(from, {0, 0});
    rows[tap] = from.plane + offset_of(from, {0, pixel(box.centre_y(), core_y * box.height(), height)});
  }
  std::array<std::uint8_t, size_t{count} * count> pixels{};
  for (size_t y = 0; y < size_t{count}; ++y) {
    for (size_t x = 0; x < size_t{count}; ++x) {
      const auto pair = [&, depth = from.depth](const std::uint8_t* row) {
        return sample_at(row + columns[2 * x], depth) + sample_at(row + columns[(2 * x) + 1], depth);
      };
      pixels[(y * count) + x] = static_cast<std::uint8_t>((pair(rows[2 * y]) + pair(rows[(2 * y) + 1]) + 2) / 4);
    }
  }
  return pixels;
}

int difference(const std::uint8_t* patch, const std::uint8_t* seen) {
  int sum = 0;
  for (int y = 0; y < side; ++y, patch += side, seen += window) {
    for (int x = 0; x < side; ++x) sum += std::abs(patch[x] - seen[x]);
  }
  return sum;
}

// Where between its neighbours the lowest point of a V lies.
float between(float before, float least, float after) {
  const float rise = std::max(before, after) - least;
  return rise > 0 ? std::clamp((before - after) / (2 * rise), -0.5F, 0.5F) : 0;
}

}  // namespace

Patch::Patch(const Image& frame, const Box& box) : pixels_(sample_around<side>(frame, box)) {}

Patch::Match Patch::find(const Image& frame, const Box& expected) const {
  const auto seen = sample_around<window>(frame, expected);
  std::array<std::array<float, places>, places> costs{};
  std::pair best{reach, reach};
  float least = INFINITY;
  float total = 0;
  for (int y = 0; y < places; ++y) {
    for (int x = 0; x < places; ++x) {
      costs[y][x] =
          static_cast<float>(difference(pixels_.data(), &seen[(y * window) + x])) + (least_noise * side * side);
      total += costs[y][x];
      const float cost =
          costs[y][x] * (1 + (pull * static_cast<float>(((x - reach) * (x - reach)) + ((y - reach) * (y - reach)))));
      if (cost < least) std::tie(least, best) = std::pair{cost, std::pair{x, y}};
    }
  }
  const auto [x, y] = best;
  if (std::min(x, y) == 0 || std::max(x, y) == places - 1) return {expected, 1};
  const float across = static_cast<float>(x - reach) + between(costs[y][x - 1], costs[y][x], costs[y][x + 1]);
  const float down = static_cast<float>(y - reach) + between(costs[y - 1][x], costs[y][x], costs[y + 1][x]);
  return {Affine::shift(across * core_x * expected.width() / side, down * core_y * expected.height() / side)(expected),
          std::min(1.0F, costs[y][x] * places * places / total)};
}

}  // namespace fovea
