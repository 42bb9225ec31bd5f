#include "postprocess/parts/box_list.hpp"

#include <algorithm>

#include "framework/model/recognise.hpp"
#include "framework/support/error.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/masks.hpp"

namespace fovea {
namespace {

// Removes and returns the only tensor that fits, or null.
template <typename Fits>
const Tensor* take(std::vector<const Tensor*>& tensors, const Fits& fits) {
  const auto matches = [&](const Tensor* tensor) { return fits(*tensor); };
  if (std::ranges::count_if(tensors, matches) != 1) return nullptr;
  const Tensor* found = *std::ranges::find_if(tensors, matches);
  std::erase(tensors, found);
  return found;
}

Candidates::Details details_of(const BoxList& list, Size input) {
  return [list, input](int index, Object& object) {
    if (list.masks != nullptr) {
      const Table grid(list.masks->part(0, index).with_rank(4), 1);
      const bool pasted = Size{grid.columns(), grid.rows()} == input;
      object.mask = pasted ? pasted_mask(grid, object.box) : rcnn_mask(grid, object.box);
    }
    if (list.points == nullptr) return;
    const Table points(list.points->part(0, index), 1);
    const Table logits(*list.point_logits, 1);
    for (int point = 0; point < points.cells(); ++point) {
      object.points.push_back({points.at(point, 0), points.at(point, 1), sigmoid(logits.at(index, point))});
    }
  };
}

}  // namespace

std::optional<BoxList> BoxList::find(const Outputs& outputs) {
  std::vector<const Tensor*> rest;
  rest.reserve(outputs.tensors.size());
  for (const auto& tensor : outputs.tensors) rest.push_back(&tensor);
  BoxList list;
  // Four boxes with a batch axis have scores of 1x4, so three axes come first.
  for (const int rank : {3, 2}) {
    if (list.boxes != nullptr) break;
    list.boxes = take(rest, [&](const Tensor& tensor) { return tensor.rank() == rank && tensor.shape.back() == 4; });
  }
  if (list.boxes == nullptr) return std::nullopt;
  const int rank = list.boxes->rank() - 1;
  list.masks = take(rest, [](const Tensor& tensor) { return tensor.rank() == 4 && tensor.shape[1] == 1; });
  list.points = take(rest, [](const Tensor& tensor) { return tensor.rank() == 3 && tensor.shape[2] == 3; });
  if (list.points != nullptr) {
    list.point_logits = take(rest, [&](const Tensor& tensor) {
      return tensor.shape == Shape{list.points->shape[0], list.points->shape[1]};
    });
    if (list.point_logits == nullptr) return std::nullopt;
  }
  list.count =
      take(rest, [&](const Tensor& tensor) { return tensor.rank() < rank || tensor.is_named({"num", "count"}); });
  list.classes = take(rest, [](const Tensor& tensor) { return tensor.is_named({"class", "label", "postprocess:1"}); });
  if (list.classes == nullptr) list.classes = take(rest, [](const Tensor& tensor) { return tensor.is_whole(); });
  list.scores = take(rest, [&](const Tensor& tensor) { return tensor.rank() == rank; });
  const bool complete =
      list.classes != nullptr && list.classes->rank() == rank && list.scores != nullptr && rest.empty();
  return complete ? std::optional(list) : std::nullopt;
}

void BoxList::collect(Size input, BoxUnits units, Candidates& found) const {
  const Table corners(*boxes, boxes->rank() - 1);
  const Table class_ids = Table::column(*classes);
  const Table values = Table::column(*scores);
  int listed = corners.cells();
  // In OpenVINO a loop over no boxes leaves its last output in place.
  const auto differs = [&](const Tensor* tensor) {
    return tensor != nullptr && listed > 0 && tensor->shape[0] != listed;
  };
  if (class_ids.cells() != listed || values.cells() != listed || differs(masks) || differs(points)) {
    throw ConfigError("its outputs list {} boxes, but not as many of all else", listed);
  }
  if (count != nullptr) listed = std::min(listed, to_class(Table::row(*count).at(0, 0)));
  found.keep_overlaps();
  found.detail_with(details_of(*this, input));
  const Affine to_input = to_input_pixels(units, input);
  for (int index = 0; index < listed; ++index) {
    if (!(values.at(index, 0) >= found.threshold())) continue;
    const Box box = corner_box(corners, index);
    const int class_id = to_class(class_ids.at(index, 0));
    if (box.has_area() && class_id >= 0) found.add(to_input(box), values.at(index, 0), class_id, index);
  }
}

void BoxList::describe_background(const Graph& graph, Graph::Op op, Settings& recipe) const {
  recipe.set("first_class", "1", assumed);
  const auto* all_scores = graph.applied(scores->name, op);
  if (all_scores != nullptr && !all_scores->shape.empty()) assume_coco_labels(all_scores->shape.back() - 1, recipe);
}

}  // namespace fovea
