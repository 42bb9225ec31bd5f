#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include "framework/result/result.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

class JsonLine {
 public:
  template <typename... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(text), format, std::forward<Args>(args)...);
  }

  template <typename Items, typename Write>
  void add_list(const char* key, const Items& items, const Write& write) {
    add(R"(,"{}":[)", key);
    for (const auto& item : items) {
      if (text.back() != '[') text += ',';
      write(item);
    }
    text += ']';
  }

  template <typename Items, typename Write>
  void add_any(const char* key, const Items& items, const Write& write) {
    if (!items.empty()) add_list(key, items, write);
  }

  std::string text;
};

void add_findings(const Findings& findings, Size frame, JsonLine& line);

void add_object(const Object& object, Size frame, JsonLine& line) {
  const Box& box = object.box;
  line.add(R"({{"label":{},"class_id":{},"score":{:.4f},"box":[{:.1f},{:.1f},{:.1f},{:.1f}])",
           json_string(object.label), object.class_id, object.score, box.left, box.top, box.right, box.bottom);
  line.add_any("points", object.points,
               [&](const Keypoint& point) { line.add("[{:.1f},{:.1f},{:.3f}]", point.x, point.y, point.score); });
  if (object.mask) line.add(R"(,"mask":{})", rle_json(draw_runs(*object.mask, frame)));
  add_findings(object.attached, frame, line);
  line.text += '}';
}

void add_map(const ClassMap& map, Size frame, JsonLine& line) {
  line.add(R"({{"model":{})", json_string(map.model));
  line.add_list("regions", draw_regions(map, frame), [&](const auto& region) {
    const auto& [class_id, rle] = region;
    line.add(R"({{"label":{},"class_id":{},"share":{:.4f},"mask":{}}})", json_string(map.label(class_id)), class_id,
             static_cast<double>(rle.area()) / frame.width / frame.height, rle_json(rle));
  });
  line.text += '}';
}

void add_findings(const Findings& findings, Size frame, JsonLine& line) {
  line.add_any("objects", findings.objects, [&](const Object& object) { add_object(object, frame, line); });
  line.add_any("classes", findings.classes, [&](const Class& found) {
    line.add(R"({{"model":{},"label":{},"class_id":{},"score":{:.4f}}})", json_string(found.model),
             json_string(found.label), found.class_id, found.score);
  });
  line.add_any("texts", findings.texts, [&](const Text& found) {
    line.add(R"({{"model":{},"text":{},"score":{:.4f}}})", json_string(found.model), json_string(found.text),
             found.score);
  });
  line.add_any("embeddings", findings.embeddings, [&](const Embedding& found) {
    line.add(R"({{"model":{},"values":[{:.5f}]}})", json_string(found.model), fmt::join(found.values, ","));
  });
  line.add_any("maps", findings.maps, [&](const ClassMap& map) { add_map(map, frame, line); });
  line.add_any("skipped", findings.skipped, [&](const Skipped& skipped) {
    line.add(R"({{"model":{},"reason":{}}})", json_string(skipped.model), json_string(skipped.reason));
  });
}

}  // namespace

std::string json_line(const FrameResult& result) {
  JsonLine line;
  const auto add_time = [&](const char* key, std::chrono::system_clock::time_point time) {
    line.add(R"(,"{}":"{:%FT%T}Z")", key, std::chrono::floor<std::chrono::milliseconds>(time));
  };
  const bool has_frame = result.frame != no_frame;
  line.add(R"({{"stream":{})", json_string(result.stream));
  if (has_frame) line.add(R"(,"frame":{},"time":{})", result.frame, std::round(result.time.count() * 1e6) / 1e6);
  add_time("utc", result.utc);
  if (result.camera_utc) add_time("camera_utc", *result.camera_utc);
  if (!result.file.empty()) line.add(R"(,"file":{})", json_string(result.file));
  if (has_frame) line.add(R"(,"width":{},"height":{})", result.size.width, result.size.height);
  if (result.objects.empty()) line.text += R"(,"objects":[])";
  add_findings(result, result.size, line);
  line.add_any("events", result.events, [&](const Event& event) {
    line.add(R"({{"kind":{})", json_string(event.kind));
    if (!event.reason.empty()) line.add(R"(,"reason":{})", json_string(event.reason));
    line.text += '}';
  });
  return line.text + "}\n";
}

}  // namespace fovea
