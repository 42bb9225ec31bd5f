#include "framework/result/result.hpp"

namespace fovea {

Timing& Timing::operator+=(const Timing& other) {
  waiting += other.waiting;
  sampling += other.sampling;
  engine += other.engine;
  postprocess += other.postprocess;
  input = other.input;
  return *this;
}

void move_objects(std::vector<Object>& objects, const Affine& map, const Rect& bounds) {
  for (auto& object : objects) object.box = map(object.box).clipped(bounds);
  std::erase_if(objects, [](const Object& object) { return !object.box.has_area(); });
}

}  // namespace fovea
