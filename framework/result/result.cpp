#include "framework/result/result.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include "framework/support/text.hpp"

namespace fovea {

Timing& Timing::operator+=(const Timing& other) {
  waiting += other.waiting;
  sampling += other.sampling;
  engine += other.engine;
  postprocess += other.postprocess;
  if (other.views > 0) input = other.input;
  views += other.views;
  return *this;
}

const char* kind_name(FindingKind kind) {
  constexpr std::array names{"objects", "classes", "text", "embeddings", "class maps"};
  return names.at(static_cast<size_t>(kind));
}

void Findings::add(Findings other) {
  const auto append = [](auto& to, auto& from) { std::ranges::move(from, std::back_inserter(to)); };
  append(objects, other.objects);
  append(classes, other.classes);
  append(texts, other.texts);
  append(embeddings, other.embeddings);
  append(maps, other.maps);
  append(skipped, other.skipped);
  append(weak, other.weak);
  if (!other.name.empty()) std::tie(name, likeness) = std::tie(other.name, other.likeness);
  labels = std::move(other.labels);
}

void Findings::move(const Affine& map, const Rect& bounds) {
  for (auto* list : {&objects, &weak}) {
    for (auto& object : *list) {
      object.box = map(object.box).clipped(bounds);
      for (auto& point : object.points) std::tie(point.x, point.y) = map.point(point.x, point.y);
      if (auto& mask = object.mask) mask->move(map, bounds);
      object.attached.move(map, bounds);
    }
    std::erase_if(*list, [](const Object& object) { return !object.box.has_area(); });
  }
  for (auto& class_map : maps) class_map.move(map, bounds);
}

bool Object::is_among(const std::vector<std::string>& names) const {
  const auto listed = [&](const std::string& name) { return std::ranges::count(names, lower_case(name)) > 0; };
  return listed("all") || listed(label) || listed(model);
}

Counter::Count Counter::total() const {
  Count sum;
  for (const auto& [label, count] : by_label) sum = {sum.in + count.in, sum.out + count.out};
  return sum;
}

void FrameResult::number(Findings& found) {
  for_each_object(found, [&](Object& object) {
    if (object.id == no_object) object.id = next_id++;
  });
}

void FrameResult::attach(Findings found, int parent) {
  Findings* owner = parent == no_object ? this : nullptr;
  for_each_object(*this, [&](Object& object) {
    if (object.id == parent && owner == nullptr) owner = &object.attached;
  });
  if (owner != nullptr) owner->add(std::move(found));
}

std::string label_of(std::span<const std::string> labels, int index, int class_id) {
  return index >= 0 && index < std::ssize(labels) ? labels[index] : "class " + std::to_string(class_id);
}

}  // namespace fovea
