#include "postprocess/detector.hpp"

#include <algorithm>
#include <charconv>

#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "postprocess/nms.hpp"

namespace fovea {
namespace {

constexpr float highest_score = 1.05F;  // a quantised 1 may be a step above it

// By label, which several classes may share, or else by number.
std::vector<int> find_classes(const Settings& settings, const Model& model) {
  const auto& labels = model.recipe().labels;
  std::vector<int> classes;
  for (const auto& name : settings.list("classes")) {
    const size_t before = classes.size();
    for (int id = 0; id < std::ssize(labels); ++id) {
      if (lower_case(labels[id]) == lower_case(name)) classes.push_back(id);
    }
    if (classes.size() > before) continue;
    int id = -1;
    const bool is_number = std::from_chars(name.data(), name.data() + name.size(), id).ptr == name.data() + name.size();
    if (!is_number || id < 0 || id >= model.class_count().value_or(id + 1)) {
      throw ConfigError("{}: classes: the model has no class '{}'; {}", settings.origin("classes"), name,
                        suggest(name, labels));
    }
    classes.push_back(id);
  }
  return classes;
}

}  // namespace

const Keys& filter_keys() {
  static const Keys keys{
      {"threshold", Kind::number, "0.4", "The lowest score to keep", 0, 1},
      {"iou", Kind::number, "0.45", "Of two boxes of one class that overlap more than this, the weaker is dropped", 0,
       1},
      {"classes", Kind::list, "", "The classes to keep, by label or number; all if not set"},
      {"max_objects", Kind::integer, "1000", "The most objects to keep in a frame, best first", 1, 100'000},
  };
  return keys;
}

Detector::Detector(const Model& model, const Settings& settings)
    : family_(model.family()),
      recipe_(model.recipe()),
      threshold_(static_cast<float>(settings.number("threshold"))),
      iou_(family_.repeats_objects() ? static_cast<float>(settings.number("iou")) : 1),
      limit_(settings.integer("max_objects")),
      classes_(find_classes(settings, model)) {
  if (settings.has("anchors")) recipe_.anchors = settings.numbers("anchors");
}

std::vector<Object> Detector::objects(const Job& job) const {
  auto objects = family_.decode(job.outputs(), recipe_, threshold_);
  for (const auto& object : objects) {
    if (object.score <= highest_score) continue;
    throw ConfigError(
        "the model gives a score of {:g}, so it is not read rightly as {}; check `family`, `activation` and "
        "`keypoint_shape`",
        object.score, family_.name());
  }
  if (!classes_.empty()) {
    std::erase_if(objects, [&](const Object& object) { return std::ranges::count(classes_, object.class_id) == 0; });
  }
  objects = suppress(std::move(objects), iou_, limit_);
  move_objects(objects, job.view().to_frame, {0, 0, job.frame_size().width, job.frame_size().height});
  for (auto& object : objects) object.label = recipe_.label(object.class_id);
  return objects;
}

}  // namespace fovea
