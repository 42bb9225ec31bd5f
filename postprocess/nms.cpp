#include "postprocess/nms.hpp"

#include <algorithm>

namespace fovea {

float overlap(const Box& a, const Box& b) {
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  if (width <= 0 || height <= 0) return 0;
  return width * height / (a.area() + b.area() - (width * height));
}

std::vector<Object> suppress(std::vector<Object> objects, float iou, size_t limit) {
  std::ranges::stable_sort(objects, std::greater(), &Object::score);
  std::vector<Object> kept;
  for (auto& object : objects) {
    if (kept.size() == limit) break;
    const auto covers = [&](const Object& better) {
      return better.class_id == object.class_id && overlap(better.box, object.box) > iou;
    };
    if (iou >= 1 || std::ranges::none_of(kept, covers)) kept.push_back(std::move(object));
  }
  return kept;
}

}  // namespace fovea
