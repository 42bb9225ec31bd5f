// Masks and class maps keep the resolution that the model gave them, with their mapping to the frame. They are drawn at
// the frame's size only for an output that wants that.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "framework/image/geometry.hpp"
#include "framework/result/rle.hpp"

namespace fovea {

// Cells that lie on a frame, row by row. Copies share them.
template <typename T>
struct Overlay {
  Size size;
  std::shared_ptr<const std::vector<T>> cells;
  Affine to_frame;  // it scales, mirrors and turns by right angles
  Box bounds;       // in the frame; only pixels whose centres lie inside are covered

  // A map that does not keep the axes resamples the cells.
  void move(const Affine& map, const Rect& frame);
};

// The object is wherever the values, interpolated bilinearly, are above 0.
using Mask = Overlay<float>;

inline constexpr std::uint8_t no_class = 255;

// A pixel has the class of the cell that its centre lies in, or `no_class` outside the bounds.
struct ClassMap : Overlay<std::uint8_t> {
  std::string model;
  std::shared_ptr<const std::vector<std::string>> labels;  // by class; there may be too few

  [[nodiscard]] std::string label(int class_id) const;
};

Rle draw_runs(const Mask& mask, Size frame);

// The pixels of each class that has any.
std::map<int, Rle> draw_regions(const ClassMap& map, Size frame);

// The class of each pixel, row by row.
std::vector<std::uint8_t> draw_pixels(const ClassMap& map, Size frame);

// 1 for each pixel of the object and 0 for the others, row by row.
std::vector<std::uint8_t> draw_pixels(const Mask& mask, Size frame);

}  // namespace fovea
