#include <fmt/ranges.h>

#include "framework/result/result.hpp"
#include "framework/support/files.hpp"
#include "framework/support/text.hpp"
#include "framework/support/utc.hpp"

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

  void add_text(const char* key, const std::string& value) {
    if (!value.empty()) add(R"(,"{}":{})", key, json_string(value));
  }
  void add_utc(const char* key, Utc time) { add(R"(,"{}":"{}")", key, utc_text(time)); }
  void add_seconds(const char* key, Seconds time) { add(R"(,"{}":{})", key, std::round(time.count() * 1e6) / 1e6); }
  void add_box(const Box& box) {
    add(R"(,"box":[{:.1f},{:.1f},{:.1f},{:.1f}])", box.left, box.top, box.right, box.bottom);
  }

  std::string text;
};

void add_findings(const Findings& findings, Size frame, JsonLine& line);

void add_object(const Object& object, Size frame, JsonLine& line) {
  line.add(R"({{"label":{},"class_id":{},"score":{:.4f})", json_string(object.label), object.class_id, object.score);
  line.add_box(object.box);
  if (object.track != 0) line.add(R"(,"track":{})", object.track);
  if (object.predicted) line.text += R"(,"predicted":true)";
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
  line.add_text("name", findings.name);
  if (!findings.name.empty()) line.add(R"(,"likeness":{:.4f})", findings.likeness);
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

void add_record(const TrackRecord& record, JsonLine& line) {
  line.add(R"(,"class_id":{},"score":{:.4f},"frames":{})", record.class_id, record.score, record.frames);
  line.add_utc("first_utc", record.first_utc);
  line.add_utc("last_utc", record.last_utc);
  line.add_text("heading", record.heading);
  line.add_list("path", record.path, [&](const TrackRecord::Step& step) {
    line.add("[{:.1f},{:.1f},{:.3f}]", step.x, step.y, step.time.count());
  });
  add_findings(record, {}, line);
  if (record.picture.empty()) return;
  line.add(R"(,"picture":{{"frame":{})", record.picture_frame);
  line.add_box(record.picture_box);
  line.add(R"(,"jpeg":"{}"}})", base64(record.picture));
}

// It leaves the object open.
void add_event(const Event& event, JsonLine& line) {
  line.add(R"({{"kind":{})", json_string(event.kind));
  line.add_text("reason", event.reason);
  line.add_text("name", event.name);
  line.add_text("direction", event.direction);
  if (event.track != 0) line.add(R"(,"track":{})", event.track);
  line.add_text("label", event.label);
  if (event.duration) line.add_seconds("duration", *event.duration);
  if (event.record) add_record(*event.record, line);
}

void add_counters(const std::vector<Counter>& counters, JsonLine& line) {
  for (const bool lines : {true, false}) {
    const auto add_count = [&](const Counter::Count& count) {
      line.add(R"("in":{},"out":{})", count.in, count.out);
      if (!lines) line.add(R"(,"occupancy":{})", count.in - count.out);
    };
    std::vector<const Counter*> chosen;
    for (const Counter& counter : counters) {
      if (counter.is_line() == lines) chosen.push_back(&counter);
    }
    line.add_any(lines ? "lines" : "zones", chosen, [&](const Counter* counter) {
      line.add(R"({{"name":{},"points":[{}],)", json_string(counter->name), fmt::join(counter->points, ","));
      add_count(counter->total());
      line.add_list("by_label", counter->by_label, [&](const auto& entry) {
        line.add(R"({{"label":{},)", json_string(entry.first));
        add_count(entry.second);
        line.text += '}';
      });
      line.text += '}';
    });
  }
}

// `start` opens the object, or goes on in one that is open.
void add_origin(const FrameResult& result, char start, JsonLine& line) {
  line.add(R"({}"stream":{})", start, json_string(result.stream));
  line.add_text("run", result.run);
  if (result.frame != no_frame) {
    line.add(R"(,"frame":{})", result.frame);
    line.add_seconds("time", result.time);
  }
  line.add_utc("utc", result.utc);
  if (result.camera_utc) line.add_utc("camera_utc", *result.camera_utc);
  line.add_text("file", result.file);
}

}  // namespace

const char* look_name(Look look) {
  return std::array{"", "region", "none", "undecoded"}.at(static_cast<size_t>(look));
}

std::string json_line(const FrameResult& result) {
  JsonLine line;
  add_origin(result, '{', line);
  if (result.frame != no_frame) line.add(R"(,"width":{},"height":{})", result.size.width, result.size.height);
  line.add_text("look", look_name(result.look));
  if (result.objects.empty()) line.text += R"(,"objects":[])";
  add_findings(result, result.size, line);
  add_counters(result.counters, line);
  line.add_any("events", result.events, [&](const Event& event) {
    add_event(event, line);
    line.text += '}';
  });
  return line.text + "}\n";
}

std::string json_event(const FrameResult& result, const Event& event) {
  JsonLine line;
  add_event(event, line);
  add_origin(result, ',', line);
  return line.text + '}';
}

std::string json_counts(const FrameResult& result) {
  JsonLine line{R"({"kind":"counts")"};
  add_origin(result, ',', line);
  add_counters(result.counters, line);
  return line.text + '}';
}

}  // namespace fovea
