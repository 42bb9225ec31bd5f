#pragma once

#include "postprocess/parts/boxes.hpp"

namespace fovea {

// Sets the preprocessing that all Ultralytics models use, and the labels, size and keypoints that an export's metadata
// gives. Without such metadata the preprocessing is marked as assumed.
void describe_ultralytics(const Graph& graph, Settings& recipe);

// The same without what only detectors have.
void describe_ultralytics_input(const Graph& graph, Settings& recipe);

// Sets only the labels and the size, if the metadata gives them.
void describe_ultralytics_labels(const Graph& graph, Settings& recipe);

bool is_ultralytics_detr(const Graph& graph);

// Gives objects the mask weights or the keypoints that are the last fields of their cells in `table`. Points are in the
// units of the recipe's boxes or, if `stride` is not 0, raw: (2t + cell) * stride, with logits for scores.
Candidates::Details ultralytics_details(const Table& table, const std::optional<Table>& prototypes,
                                        const Recipe& recipe, Size input, int stride = 0);

}  // namespace fovea
