// What a frame holds cannot be changed, only replaced, so no change to a copy is ever lost in silence.
#include "python/bindings/results.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <set>

#include "framework/support/error.hpp"
#include "python/bindings/module.hpp"

namespace fovea::python {
namespace {

using namespace nb::literals;
using Edges = std::array<float, 4>;

struct Found {
  Object object;
  Size frame;
};

Box to_box(const Edges& edges) {
  const Box box{edges[0], edges[1], edges[2], edges[3]};
  if (box.has_area() && std::isfinite(box.area())) return box;
  throw ConfigError("the box ({}, {}, {}, {}) is not (left, top, right, bottom) with an area", box.left, box.top,
                    box.right, box.bottom);
}

float to_score(float score) {
  if (score >= 0 && score <= 1) return score;
  throw ConfigError("the score {} is not from 0 to 1", score);
}

TupleOf<Found> objects_of(const Findings& findings, Size frame) {
  return tuple_of(findings.objects, [&](const Object& object) { return Found{object, frame}; });
}

const Findings& findings_of(const Frame& frame) {
  return frame.result;
}

const Findings& findings_of(const Found& found) {
  return found.object.attached;
}

template <typename T>
TupleOf<Class> classes_of(const T& self) {
  return tuple_of(findings_of(self).classes, std::identity());
}

template <typename T>
TupleOf<Text> texts_of(const T& self) {
  return tuple_of(findings_of(self).texts, std::identity());
}

template <typename T>
std::map<std::string, Array> embeddings_of(const T& self) {
  std::map<std::string, Array> all;
  for (const auto& [values, model] : findings_of(self).embeddings)
    all[model] = to_array(hold(values, ElementType::f32, {std::ssize(values)}));
  return all;
}

template <typename Cells>
Array drawn(const Cells& cells, Size frame) {
  return to_array(hold(draw_pixels(cells, frame), ElementType::u8, {frame.height, frame.width}));
}

std::map<std::string, Array> maps_of(const Findings& findings, Size frame) {
  std::map<std::string, Array> all;
  for (const ClassMap& map : findings.maps) all[map.model] = drawn(map, frame);
  return all;
}

Array points_of(const Found& self) {
  std::vector<float> numbers;
  for (const auto& [x, y, score] : self.object.points) numbers.insert(numbers.end(), {x, y, score});
  return to_array(hold(numbers, ElementType::f32, {std::ssize(self.object.points), 3}));
}

Found replaced(Found found, std::optional<Edges> box, std::optional<float> score, std::optional<std::string> label,
               std::optional<int> class_id, std::optional<std::vector<Class>> classes,
               std::optional<std::vector<Text>> texts) {
  Object& object = found.object;
  if (box) object.box = to_box(*box);
  if (score) object.score = to_score(*score);
  if (label) object.label = std::move(*label);
  if (class_id) object.class_id = *class_id;
  if (classes) object.attached.classes = std::move(*classes);
  if (texts) object.attached.texts = std::move(*texts);
  return found;
}

void set_objects(Frame& frame, const std::vector<Found>& given) {
  std::set<int> unused;
  for_each_object(frame.result, [&](const Object& object) { unused.insert(object.id); });
  frame.result.objects.clear();
  for (const Found& found : given) frame.result.objects.push_back(found.object);
  for_each_object(frame.result, [&](Object& object) {
    if (unused.erase(object.id) == 0) object.id = no_object;
  });
  frame.objects.reset();
  frame.is_changed = true;
}

std::optional<Array> picture_of(Frame& frame) {
  if (!frame.has_picture) return std::nullopt;
  if (!frame.picture) {
    const auto image = frame.image.lock();
    if (!image) throw Error("the picture of frame {} is gone; ask for it before the next frame", frame.result.frame);
    frame.picture = [&] {
      const WithoutGil released;
      return to_bgr(*image);
    }();
  }
  return to_array(*frame.picture);
}

nb::object dict_of(const Frame& frame) {
  return nb::module_::import_("json").attr("loads")(json_line(frame.result));
}

nb::object utc_of(const Frame& frame) {
  const auto datetime = nb::module_::import_("datetime");
  return datetime.attr("datetime")
      .attr("fromtimestamp")(Seconds(frame.result.utc.time_since_epoch()).count(),
                             datetime.attr("timezone").attr("utc"));
}

void bind_answers(nb::module_& module) {
  nb::class_<Class>(module, "Class", "A class that a whole frame or object belongs to.")
      .def(
          "__init__",
          [](Class* self, const std::string& label, float score, int class_id) {
            new (self) Class{class_id, to_score(score), label, "python"};
          },
          "label"_a, "score"_a = 1.0F, "class_id"_a = -1)
      .def_ro("label", &Class::label)
      .def_ro("score", &Class::score)
      .def_ro("class_id", &Class::class_id)
      .def_ro("model", &Class::model)
      .def("__repr__", [](const Class& self) { return fmt::format("<Class {} {:.2f}>", self.label, self.score); });
  nb::class_<Text>(module, "Text", "What was read in a frame or an object.")
      .def(
          "__init__",
          [](Text* self, const std::string& text, float score) { new (self) Text{text, to_score(score), "python"}; },
          "text"_a, "score"_a = 1.0F)
      .def_ro("text", &Text::text)
      .def_ro("score", &Text::score)
      .def_ro("model", &Text::model)
      .def("__repr__", [](const Text& self) { return fmt::format("<Text {} {:.2f}>", self.text, self.score); });
}

void bind_object(nb::module_& module) {
  const auto field = [](auto member) { return [member](const Found& self) { return self.object.*member; }; };
  nb::class_<Found>(module, "Object", "Something that was found. It cannot be changed; `replace` gives a changed copy.")
      .def(
          "__init__",
          [](Found* self, const Edges& box, const std::string& label, float score, int class_id) {
            new (self) Found{{to_box(box), to_score(score), class_id, label, {}, {}, "python"}};
          },
          "box"_a, "label"_a, "score"_a = 1.0F, "class_id"_a = -1)
      .def_prop_ro(
          "box",
          [](const Found& self) {
            const Box& box = self.object.box;
            return std::tuple(box.left, box.top, box.right, box.bottom);
          },
          "Left, top, right and bottom, in pixels of the upright frame.")
      .def_prop_ro("label", field(&Object::label))
      .def_prop_ro("score", field(&Object::score))
      .def_prop_ro("class_id", field(&Object::class_id))
      .def_prop_ro("model", field(&Object::model), "The name of the model that found it.")
      .def_prop_ro("predicted", field(&Object::predicted), "By the tracker, and not seen on this frame.")
      .def_prop_ro(
          "track",
          [](const Found& self) { return self.object.track > 0 ? std::optional(self.object.track) : std::nullopt; },
          "From 1; None until a tracker is sure of it.")
      .def_prop_ro("points", points_of, nb::rv_policy::automatic, "A row of x, y and score for each joint or landmark.")
      .def_prop_ro(
          "mask",
          [](const Found& self) {
            return self.object.mask ? std::optional(drawn(*self.object.mask, self.frame)) : std::nullopt;
          },
          nb::rv_policy::automatic, "1 for each of its pixels, drawn at the frame's size on each use.")
      .def_prop_ro(
          "objects", [](const Found& self) { return objects_of(self.object.attached, self.frame); },
          "What later models found in it.")
      .def_prop_ro("classes", classes_of<Found>)
      .def_prop_ro("texts", texts_of<Found>)
      .def_prop_ro("embeddings", embeddings_of<Found>, nb::rv_policy::automatic, "Of unit length, by model.")
      .def_prop_ro(
          "maps", [](const Found& self) { return maps_of(self.object.attached, self.frame); }, nb::rv_policy::automatic,
          "As those of a frame.")
      .def_prop_ro(
          "name", [](const Found& self) { return self.object.attached.name; }, "From a gallery, or empty.")
      .def("replace", replaced, nb::kw_only(), "box"_a = nb::none(), "score"_a = nb::none(), "label"_a = nb::none(),
           "class_id"_a = nb::none(), "classes"_a = nb::none(), "texts"_a = nb::none(), "A copy with these changed.")
      .def("__repr__", [](const Found& self) {
        const auto& [left, top, right, bottom] = self.object.box;
        return fmt::format("<Object {} {:.2f} at ({:.0f}, {:.0f}, {:.0f}, {:.0f})>", self.object.label,
                           self.object.score, left, top, right, bottom);
      });
}

template <typename T>
auto setter(std::vector<T> Findings::* member) {
  return [member](Frame& self, std::vector<T> given) {
    self.result.*member = std::move(given);
    self.is_changed = true;
  };
}

void bind_frame(nb::module_& module) {
  const auto field = [](auto member) { return [member](const Frame& self) { return self.result.*member; }; };
  nb::class_<Frame>(module, "Frame", "All that is known about a frame or a still.")
      .def_prop_ro("stream", field(&FrameResult::stream))
      .def_prop_ro("number", field(&FrameResult::frame), "From 0; -1 if it holds only events.")
      .def_prop_ro(
          "time", [](const Frame& self) { return self.result.time.count(); }, "Seconds from the first frame.")
      .def_prop_ro("utc", utc_of, nb::sig("def utc(self) -> datetime.datetime"), "When it reached Fovea.")
      .def_prop_ro(
          "file",
          [](const Frame& self) { return nb::steal<nb::str>(PyUnicode_DecodeFSDefault(self.result.file.c_str())); },
          "The name of a still; empty for video.")
      .def_prop_ro(
          "look", [](const Frame& self) { return look_name(self.result.look); },
          "With less `effort`, 'region', 'none' or 'undecoded'; empty if the models have seen the whole frame.")
      .def_prop_ro("width", [](const Frame& self) { return self.result.size.width; })
      .def_prop_ro("height", [](const Frame& self) { return self.result.size.height; })
      .def_prop_rw(
          "objects",
          [](Frame& self) -> TupleOf<Found> {
            if (!self.objects.is_valid()) self.objects = objects_of(self.result, self.result.size);
            return nb::tuple(self.objects);
          },
          set_objects, "A stage may assign others.")
      .def_prop_rw("classes", classes_of<Frame>, setter(&Findings::classes), "Of the whole frame, best first.")
      .def_prop_rw("texts", texts_of<Frame>, setter(&Findings::texts))
      .def_prop_ro("embeddings", embeddings_of<Frame>, nb::rv_policy::automatic, "Of unit length, by model.")
      .def_prop_ro(
          "maps", [](const Frame& self) { return maps_of(self.result, self.result.size); }, nb::rv_policy::automatic,
          "By model, the class of each pixel, or 255. They are drawn on each use.")
      .def_prop_ro(
          "events",
          [](const Frame& self) { return self.result.events.empty() ? nb::list() : nb::list(dict_of(self)["events"]); },
          nb::sig("def events(self) -> list[dict[str, typing.Any]]"), "As in its line of JSON.")
      .def_prop_ro("picture", picture_of, nb::rv_policy::automatic,
                   "Upright BGR of shape (height, width, 3); None from a feed. Ask before taking the next frame.")
      .def("to_dict", dict_of, nb::sig("def to_dict(self) -> dict[str, typing.Any]"), "Its line of JSON.")
      .def(
          "to_supervision",
          [](nb::handle self) { return nb::module_::import_("fovea._supervision").attr("detections")(self); },
          nb::sig("def to_supervision(self) -> typing.Any"), "Its objects as `supervision.Detections`.")
      .def("__repr__", [](const Frame& self) {
        return fmt::format("<Frame {} of '{}' with {} objects>", self.result.frame, self.result.stream,
                           self.result.objects.size());
      });
}

}  // namespace

void bind_results(nb::module_& module) {
  bind_answers(module);
  bind_object(module);
  bind_frame(module);
}

}  // namespace fovea::python
