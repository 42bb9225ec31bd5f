// The outputs of a detector that picks its own boxes and lists them in separate tensors: boxes [N, 4], classes [N] and
// scores [N], each with or without a batch axis. There may also be their count, masks [N, 1, rows, columns], and
// keypoints [N, K, 3] with logits [N, K].
#pragma once

#include "postprocess/parts/box_family.hpp"

namespace fovea {

struct BoxList {
  const Tensor* boxes = nullptr;
  const Tensor* classes = nullptr;
  const Tensor* scores = nullptr;
  const Tensor* count = nullptr;
  const Tensor* masks = nullptr;
  const Tensor* points = nullptr;
  const Tensor* point_logits = nullptr;

  // Tells the tensors apart by shape, type and name. Empty if they are not such a list.
  static std::optional<BoxList> find(const Outputs& outputs);

  void collect(Size input, BoxUnits units, Candidates& found) const;

  // Sets `first_class` to 1, and the labels if the scores that `op` makes in the graph are as many as COCO's.
  void describe_background(const Graph& graph, Graph::Op op, Settings& recipe) const;
};

}  // namespace fovea
