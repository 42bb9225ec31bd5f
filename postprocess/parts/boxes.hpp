// The ways in which detectors give boxes and scores.
#pragma once

#include <array>

#include "postprocess/parts/box_family.hpp"
#include "postprocess/parts/scores.hpp"

namespace fovea {

using BoxOf = std::function<Box(int cell)>;

// Offers each cell with its best class, times its objectness if there is any.
void collect_best(const Table* objectness, const Table& classes, Activation activation, const BoxOf& box_of,
                  Candidates& found);

// Offers each cell with every class that reaches the threshold. Fields before `first_class` are the background.
void collect_each(const Table& classes, int first_class, Activation activation, const BoxOf& box_of, Candidates& found);

// Offers rows whose fifth and sixth fields are a score and a class.
void collect_picked(const Table& rows, const BoxOf& box_of, Candidates& found);

// Maps boxes that are given in these units to input pixels.
Affine to_input_pixels(BoxUnits units, Size input);

// A point in a cell of a grid, in cells. `offset` is 0 for its top left corner and 0.5 for its centre.
std::array<float, 2> cell_position(const Table& grid, int cell, float offset = 0);

// Each of these reads a box from a cell's first four fields.
Box corner_box(const Table& table, int cell);
Box centred_box(const Table& table, int cell);
// centre = (t + cell) * stride, size = exp(t) * stride.
Box offset_box(const Table& grid, int cell, int stride);
// centre = the prior's + t * variance * its size, size = exp(t * variance) * its size.
Box prior_box(const Table& table, int cell, const Box& prior, std::array<float, 2> variances);

// From distances to the left, top, right and bottom, in cells. Each is one field, or logits over several bins.
Box distance_box(const Table& grid, int cell, int stride, float cell_offset);

// The class that a number in a tensor stands for, or -1.
int to_class(float value);

// A model's one joined output: [1, cells, fields] or [1, fields, cells].
struct Joined {
  const Tensor* tensor = nullptr;   // null if the model has none or several
  std::optional<Table> prototypes;  // of masks, which its last fields weigh

  [[nodiscard]] int mask_fields() const { return prototypes ? prototypes->fields() : 0; }
};
Joined find_joined(const Outputs& outputs);

// The fields of a cell of YOLOX, and of YOLO up to v7.
struct ObjectnessParts {
  Table box;
  Table objectness;
  Table classes;
};
ObjectnessParts split_with_objectness(const Table& table);

// Offers cells of centre, size, objectness and classes, as YOLOv5 and YOLOX give them.
void collect_with_objectness(const Table& table, const Affine& to_input, Candidates& found);

}  // namespace fovea
