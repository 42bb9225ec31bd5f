// What all box decoders share.
#pragma once

#include <cmath>
#include <vector>

#include "framework/model/family.hpp"
#include "framework/tensor/table.hpp"

namespace fovea {

// Turns a head's numbers into scores, and a threshold into the head's numbers, so that a sigmoid is computed only for
// the few cells that pass.
class Scores {
 public:
  Scores(Activation activation, float threshold)
      : logits_(activation == Activation::sigmoid),
        threshold_(threshold),
        // The margin covers rounding; the score itself is compared afterwards.
        bar_(logits_ ? std::log(threshold / (1 - threshold)) - 1e-3F : threshold) {}

  [[nodiscard]] float operator()(float value) const { return logits_ ? 1 / (1 + std::exp(-value)) : value; }
  [[nodiscard]] float bar() const { return bar_; }
  [[nodiscard]] float threshold() const { return threshold_; }

 private:
  bool logits_;
  float threshold_;
  float bar_;
};

// Adds a box unless its score is too low or it is not finite.
void add_box(const Box& box, float score, int class_id, float threshold, std::vector<Object>& objects);

// Calls `box_of(cell)` for each cell whose best class, times its objectness if there is any, reaches the threshold.
template <typename BoxOf>
void collect_boxes(const Table* objectness, const Table& classes, const Scores& scores, const BoxOf& box_of,
                   std::vector<Object>& objects) {
  for (const int cell : (objectness != nullptr ? *objectness : classes).cells_reaching(scores.bar())) {
    const auto [class_id, value] = classes.best(cell);
    const float score = scores(value) * (objectness != nullptr ? scores(objectness->at(cell, 0)) : 1);
    if (score >= scores.threshold()) add_box(box_of(cell), score, class_id, scores.threshold(), objects);
  }
}

// Maps boxes that are given in these units to input pixels.
Affine to_input_pixels(BoxUnits units, Size input);

// The box whose centre and size are a cell's first four fields.
Box centred_box(const Table& table, int cell);

// A model's one joined output: [1, cells, fields] or [1, fields, cells].
struct Joined {
  const Tensor* tensor = nullptr;  // null if the model has none or several
  int mask_fields = 0;             // its last fields weigh the mask prototypes in another output
};

Joined find_joined(const Outputs& outputs);

// The fields of a cell of YOLOv5 or YOLOX.
struct ObjectnessParts {
  Table box;
  Table objectness;
  Table classes;
};

ObjectnessParts split_with_objectness(const Table& table);

// Decodes cells of centre, size, objectness and classes, as YOLOv5 and YOLOX give them.
std::vector<Object> decode_with_objectness(const Table& table, const Affine& to_input, float threshold);

// Throws the error for outputs that a family cannot read. `expected` says what it can.
[[noreturn]] void refuse_outputs(const Family& family, const Outputs& outputs, const char* expected);

}  // namespace fovea
