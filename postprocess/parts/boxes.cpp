#include "postprocess/parts/boxes.hpp"

#include <algorithm>

namespace fovea {
namespace {

constexpr float largest_growth = 4.135167F;  // log(1000 / 16), where Detectron and torchvision stop a box from growing

// The mean of the bin indices under a softmax; a single bin is the distance itself.
float distance(const Table& grid, int cell, int side) {
  const int bins = grid.fields() / 4;
  if (bins == 1) return grid.at(cell, side);
  const Table logits = grid.slice(side * bins, bins);
  const float highest = logits.best(cell).second;
  float total = 0;
  float weighted = 0;
  for (int bin = 0; bin < bins; ++bin) {
    const float weight = std::exp(logits.at(cell, bin) - highest);
    total += weight;
    weighted += weight * static_cast<float>(bin);
  }
  return weighted / total;
}

}  // namespace

void collect_best(const Table* objectness, const Table& classes, Activation activation, const BoxOf& box_of,
                  Candidates& found) {
  const Scores scores(activation != Activation::none, found.threshold());
  const bool softmax = activation == Activation::softmax;
  const float bar = softmax && objectness == nullptr ? -INFINITY : scores.bar();
  for (const int cell : (objectness != nullptr ? *objectness : classes).cells_reaching(bar)) {
    const auto [class_id, value] = classes.best(cell);
    const float score = (softmax ? Softmax(classes, cell)(value) : scores(value)) *
                        (objectness != nullptr ? scores(objectness->at(cell, 0)) : 1);
    if (score >= found.threshold()) found.add(box_of(cell), score, class_id, cell);
  }
}

void collect_each(const Table& classes, int first_class, Activation activation, const BoxOf& box_of,
                  Candidates& found) {
  const Table real = classes.after(first_class);
  const Scores scores(activation != Activation::none, found.threshold());
  const auto offer = [&](int cell, float bar, const auto& score_of) {
    const Box box = box_of(cell);
    for (int class_id = first_class; class_id < classes.fields(); ++class_id) {
      if (const float value = classes.at(cell, class_id); value >= bar) found.add(box, score_of(value), class_id, cell);
    }
  };
  if (activation != Activation::softmax) {
    for (const int cell : real.cells_reaching(scores.bar())) offer(cell, scores.bar(), scores);
    return;
  }
  for (int cell = 0; cell < classes.cells(); ++cell) {
    // No class can do better against all the others than against the background alone.
    const float bar = first_class > 0 ? classes.at(cell, 0) + scores.bar() : -INFINITY;
    if (real.best(cell).second >= bar) offer(cell, bar, Softmax(classes, cell));
  }
}

void collect_picked(const Table& rows, const BoxOf& box_of, Candidates& found) {
  const Table classes = rows.slice(5, 1);
  for (const int row : rows.slice(4, 1).cells_reaching(found.threshold())) {
    const int class_id = to_class(classes.at(row, 0));
    if (class_id >= 0) found.add(box_of(row), rows.at(row, 4), class_id, row);
  }
}

Affine to_input_pixels(BoxUnits units, Size input) {
  if (units == BoxUnits::yx_fractions) return {0, 1.0 * input.width, 0, 1.0 * input.height, 0, 0};
  return units == BoxUnits::fractions ? Affine::scale(input.width, input.height) : Affine{};
}

std::array<float, 2> cell_position(const Table& grid, int cell, float offset) {
  const auto [row, column] = std::div(cell, grid.columns());
  return {static_cast<float>(column) + offset, static_cast<float>(row) + offset};
}

Box corner_box(const Table& table, int cell) {
  return {table.at(cell, 0), table.at(cell, 1), table.at(cell, 2), table.at(cell, 3)};
}

Box centred_box(const Table& table, int cell) {
  return Box::centred(table.at(cell, 0), table.at(cell, 1), table.at(cell, 2), table.at(cell, 3));
}

Box offset_box(const Table& grid, int cell, int stride) {
  const auto [x, y] = cell_position(grid, cell);
  const auto scale = static_cast<float>(stride);
  return Box::centred((grid.at(cell, 0) + x) * scale, (grid.at(cell, 1) + y) * scale,
                      std::exp(grid.at(cell, 2)) * scale, std::exp(grid.at(cell, 3)) * scale);
}

Box prior_box(const Table& table, int cell, const Box& prior, std::array<float, 2> variances) {
  const auto moved = [&](int field, float start, float side) {
    return start + (side * (0.5F + (table.at(cell, field) * variances[0])));
  };
  const auto grown = [&](int field, float side) {
    return side * std::exp(std::min(table.at(cell, field) * variances[1], largest_growth));
  };
  return Box::centred(moved(0, prior.left, prior.width()), moved(1, prior.top, prior.height()), grown(2, prior.width()),
                      grown(3, prior.height()));
}

Box distance_box(const Table& grid, int cell, int stride, float cell_offset) {
  const auto [x, y] = cell_position(grid, cell, cell_offset);
  const auto scale = static_cast<float>(stride);
  return {(x - distance(grid, cell, 0)) * scale, (y - distance(grid, cell, 1)) * scale,
          (x + distance(grid, cell, 2)) * scale, (y + distance(grid, cell, 3)) * scale};
}

int to_class(float value) {
  return value >= 0 && value < 1e6F ? static_cast<int>(std::lround(value)) : -1;
}

Joined find_joined(const Outputs& outputs) {
  Joined joined;
  for (const auto& tensor : outputs.tensors) {
    if (tensor.rank() == 3) {
      if (joined.tensor != nullptr) return {};
      joined.tensor = &tensor;
    } else if (tensor.rank() == 4 && outputs.tensors.size() == 2) {
      const bool channels_last =
          tensor.shape[1] * 4 == outputs.input.height && tensor.shape[3] * 4 != outputs.input.width;
      joined.prototypes.emplace(tensor, channels_last ? 3 : 1);
    }
  }
  return joined;
}

ObjectnessParts split_with_objectness(const Table& table) {
  return {table.slice(0, 4), table.slice(4, 1), table.after(5)};
}

void collect_with_objectness(const Table& table, const Affine& to_input, Candidates& found) {
  const auto parts = split_with_objectness(table);
  collect_best(
      &parts.objectness, parts.classes, Activation::none, [&](int cell) { return to_input(centred_box(table, cell)); },
      found);
}

}  // namespace fovea
