#include "framework/accuracy/masks.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/support/error.hpp"

namespace fovea::accuracy {
namespace {

// COCO walks an outline on a grid this much finer than the pixels.
constexpr int fineness = 5;

struct Corner {
  int x;
  int y;
};

int rounded(double value) {
  return static_cast<int>(value + 0.5);  // NOLINT(bugprone-incorrect-roundings): COCO's own, also below 0
}

// Where the edge passes the middle of a column of pixels, that column flips between outside and inside. Adds the index
// of the first pixel after each flip.
void add_flips(Corner from, Corner to, Size size, std::vector<std::int64_t>& flips) {
  const int wide = std::abs(to.x - from.x);
  const int high = std::abs(to.y - from.y);
  if (wide == 0) return;
  const auto flip = [&](Corner a, Corner b) {
    const int x = std::min(a.x, b.x) - (fineness / 2);
    if (a.x == b.x || x < 0 || x % fineness != 0 || x / fineness >= size.width) return;
    const double y = std::clamp<double>(((std::min(a.y, b.y) + 0.5) / fineness) - 0.5, 0, size.height);
    flips.push_back((std::int64_t{x / fineness} * size.height) + static_cast<int>(std::ceil(y)));
  };
  if (wide >= high ? from.x > to.x : from.y > to.y) std::swap(from, to);
  const double slope = wide >= high ? 1.0 * (to.y - from.y) / wide : 1.0 * (to.x - from.x) / high;
  const auto after = [&](int steps) {
    return wide >= high ? Corner{from.x + steps, rounded(from.y + (slope * steps))}
                        : Corner{rounded(from.x + (slope * steps)), from.y + steps};
  };
  Corner last = after(0);
  for (int step = 1; step <= std::max(wide, high); ++step) flip(std::exchange(last, after(step)), after(step));
}

}  // namespace

Rle draw_polygons(const std::vector<std::vector<double>>& polygons, Size size) {
  if (std::min(size.width, size.height) < 1 || std::max(size.width, size.height) > largest_side) {
    throw ConfigError("a picture with polygons needs a width and a height from 1 to {}", largest_side);
  }
  const double farthest = 4.0 * std::max(size.width, size.height);
  std::vector<std::pair<std::int64_t, int>> changes;  // in how many polygons a pixel lies
  for (const auto& polygon : polygons) {
    std::vector<Corner> corners;
    for (size_t i = 0; i + 1 < polygon.size(); i += 2) {
      if (std::max(std::abs(polygon[i]), std::abs(polygon[i + 1])) > farthest) {
        throw ConfigError("a polygon has the corner {}, {}, far outside its picture", polygon[i], polygon[i + 1]);
      }
      corners.push_back({rounded(fineness * polygon[i]), rounded(fineness * polygon[i + 1])});
    }
    std::vector<std::int64_t> flips;
    for (size_t i = 0; i < corners.size(); ++i) add_flips(corners[i], corners[(i + 1) % corners.size()], size, flips);
    std::ranges::sort(flips);
    for (size_t i = 0; i < flips.size(); ++i) changes.emplace_back(flips[i], i % 2 == 0 ? 1 : -1);
  }
  if (polygons.size() > 1) std::ranges::stable_sort(changes, {}, &std::pair<std::int64_t, int>::first);

  Rle rle{size};
  std::int64_t start = 0;
  int depth = 0;
  for (const auto& [index, change] : changes) {
    const bool was_inside = depth > 0;
    depth += change;
    if (was_inside != (depth > 0)) rle.runs.push_back(index - std::exchange(start, index));
  }
  rle.runs.push_back((std::int64_t{size.width} * size.height) - start);
  return rle;
}

std::int64_t common_area(const Rle& a, const Rle& b) {
  std::int64_t common = 0;
  std::int64_t a_start = 0;
  std::int64_t b_start = 0;
  for (size_t i = 0, j = 0; i < a.runs.size() && j < b.runs.size();) {
    const std::int64_t a_end = a_start + a.runs[i];
    const std::int64_t b_end = b_start + b.runs[j];
    if (i % 2 == 1 && j % 2 == 1) common += std::min(a_end, b_end) - std::max(a_start, b_start);
    if (a_end <= b_end) {
      a_start = a_end;
      ++i;
    } else {
      b_start = b_end;
      ++j;
    }
  }
  return common;
}

}  // namespace fovea::accuracy
