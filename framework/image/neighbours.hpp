#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "framework/image/geometry.hpp"

namespace fovea {

// Finds the boxes whose centres lie in an area, in a time that does not grow with the number of those elsewhere.
class Neighbours {
 public:
  // `items` each have a `box`.
  template <typename Item>
  explicit Neighbours(std::span<const Item> items)
      : side_(1 + static_cast<int>(std::sqrt(items.size()))), starts_((side_ * side_) + 2), entries_(items.size()) {
    if (items.empty()) return;
    Box all = items[0].box;
    for (const Item& item : items) all = all.around(item.box);
    left_ = all.left;
    top_ = all.top;
    per_x_ = static_cast<float>(side_) / all.width();
    per_y_ = static_cast<float>(side_) / all.height();
    const auto cell = [&](const Box& box) { return (row(box.centre_y()) * side_) + column(box.centre_x()); };
    for (const Item& item : items) ++starts_[cell(item.box) + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (int index = 0; const Item& item : items) {
      entries_[starts_[cell(item.box) + 1]++] = {item.box.centre_x(), item.box.centre_y(), index++};
    }
  }

  // Calls `visit` with the index of each.
  template <typename Visit>
  void within(const Box& area, const Visit& visit) const {
    const int first = column(area.left);
    const int last = column(area.right);
    for (int y = row(area.top), end = row(area.bottom); y <= end; ++y) {
      for (int i = starts_[(y * side_) + first]; i < starts_[(y * side_) + last + 1]; ++i) {
        const Entry& at = entries_[i];
        if (at.x >= area.left && at.x <= area.right && at.y >= area.top && at.y <= area.bottom) visit(at.index);
      }
    }
  }

 private:
  struct Entry {
    float x;
    float y;
    int index;
  };

  [[nodiscard]] int clamped(float cells) const {
    return cells > 0 ? static_cast<int>(std::min(cells, static_cast<float>(side_ - 1))) : 0;
  }
  [[nodiscard]] int column(float x) const { return clamped((x - left_) * per_x_); }
  [[nodiscard]] int row(float y) const { return clamped((y - top_) * per_y_); }

  int side_;  // of the grid, in cells
  float left_ = 0;
  float top_ = 0;
  float per_x_ = 0;
  float per_y_ = 0;
  std::vector<int> starts_;
  std::vector<Entry> entries_;
};

}  // namespace fovea
