#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <array>
#include <map>
#include "framework/image/geometry.hpp"
#include "framework/result/mask.hpp"
#include "framework/support/system.hpp"

namespace fovea {

// A joint or a landmark. It may lie outside the frame.
struct Keypoint {
  float x = 0;
  float y = 0;
  float score = 1;
};

// In each of these, `model` names the model that found it.

// A class that a whole picture or object belongs to.
struct Class {
  int class_id = 0;
  float score = 0;
  std::string label;
  std::string model;
};

struct Text {
  std::string text;
  float score = 0;
  std::string model;
};

struct Embedding {
  std::vector<float> values;  // of unit length, so that the dot product of two is their cosine
  std::string model;
};

// A region that a model was to look at and could not.
struct Skipped {
  std::string reason;
  std::string model;
};

// The reason of a model that looks at only some frames.
inline constexpr const char* not_due = "not due";

struct Object;
struct BestView;

// The part of the findings that a model fills.
enum class FindingKind : std::uint8_t { objects, classes, text, embedding, map };

// For people: "objects", "class maps".
const char* kind_name(FindingKind kind);

// What models found in one picture or object. The objects and classes of each model stand best first.
struct Findings {
  std::vector<Object> objects;
  std::vector<Class> classes;
  std::vector<Text> texts;
  std::vector<Embedding> embeddings;
  std::vector<ClassMap> maps;
  std::vector<Skipped> skipped;
  std::string name;    // the nearest in a gallery; empty if none is near enough
  float likeness = 0;  // its cosine
  // Boxes under the threshold, for a tracker. No output shows them.
  std::vector<Object> weak;

  // All that the last model can give, by class number; null if only some classes are kept.
  std::shared_ptr<const std::vector<std::string>> labels;

  void add(Findings other);

  // Maps boxes, points and masks. Boxes are clipped to `bounds`, and objects that are left with no area are removed.
  void move(const Affine& map, const Rect& bounds);
};

// Stands for the frame, as the parent of findings.
inline constexpr int no_object = -1;

struct Object {
  Box box;
  float score = 0;
  int class_id = -1;  // -1 for a detection from an element that gives only a label
  std::string label;
  std::vector<Keypoint> points;
  std::optional<Mask> mask;
  std::string model;
  int id = no_object;                         // unique in its frame, once it is part of a result
  Findings attached;                          // what later models found in it, in pixels of the frame
  std::int64_t track = 0;                     // from 1; 0 until a tracker is sure of it
  bool predicted = false;                     // by the tracker, and not seen on this frame
  std::shared_ptr<const BestView> best_view;  // of its track so far

  // Whether the names, in lower case, have "all", its label or its model.
  [[nodiscard]] bool is_among(const std::vector<std::string>& names) const;
};

// Calls `visit` with each object, and then with those attached to it, to any depth.
template <typename AnyFindings, typename Visit>
void for_each_object(AnyFindings& findings, const Visit& visit) {
  for (auto& object : findings.objects) {
    visit(object);
    for_each_object(object.attached, visit);
  }
}

// Where the time of one frame went, summed over its models.
struct Timing {
  Seconds waiting{};  // for the device
  Seconds sampling{};
  Seconds engine{};
  Seconds postprocess{};
  Size input;  // that the last model ran at
  std::int64_t views = 0;

  Timing& operator+=(const Timing& other);
};

using Utc = std::chrono::system_clock::time_point;

// All that is known of an object when its track ends. Its findings are the answers of later models, combined.
// Positions are in pixels of the upright frame.
struct TrackRecord : Findings {
  struct Step {
    float x = 0;  // of the box's foot
    float y = 0;
    Seconds time{};
  };

  int class_id = -1;
  float score = 0;          // its best
  std::int64_t frames = 0;  // that it was seen on
  Utc first_utc;
  Utc last_utc;
  std::vector<Step> path;  // from its first sight to its last
  std::string heading;     // left, right, up, down or still
  std::int64_t picture_frame = 0;
  Box picture_box;
  std::string picture;  // a JPEG file of its best view; may be empty
  std::shared_ptr<const BestView> best_view;
};

// Something that happened on a stream. What does not apply to its kind is empty.
struct Event {
  std::string kind;    // one of event_kinds
  std::string reason;  // for people
  std::string name;    // of the zone or the line
  std::string direction;
  std::int64_t track = 0;
  std::string label;
  std::optional<Seconds> duration;  // in the zone, or of the track
  std::optional<TrackRecord> record;
};

inline constexpr std::array event_kinds{"track_start",    "track_end",    "enter",       "leave",
                                        "dwell",          "cross",        "camera_down", "camera_up",
                                        "recording_down", "recording_up", "unreadable"};

// A zone or a line, with its counts since the stream started.
struct Counter {
  struct Count {
    std::int64_t in = 0;
    std::int64_t out = 0;

    bool operator==(const Count&) const = default;
  };

  std::string name;
  std::vector<float> points;  // x and y of each, in fractions of the upright frame
  std::map<std::string, Count> by_label;

  [[nodiscard]] bool is_line() const { return points.size() == 4; }
  [[nodiscard]] Count total() const;
  bool operator==(const Counter&) const = default;
};

// The number of a result that holds only events.
inline constexpr std::int64_t no_frame = -1;

// How much of a frame the models have seen. The rest of its result is predicted or carried over.
enum class Look : std::uint8_t { whole, region, none, undecoded };

// As in results; empty for the whole frame.
const char* look_name(Look look);

// All that is known about one frame. Every output is a rendering of this.
struct FrameResult : Findings {
  std::string stream;
  std::int64_t frame = 0;         // counted from 0 by the source
  Seconds time{};                 // from the first frame of the stream
  Utc utc;                        // when the frame reached Fovea
  Clock::time_point arrived;      // the same moment, for measuring
  std::optional<Utc> camera_utc;  // when it was taken, if the camera says
  std::string file;               // the name of a still; empty for video
  std::int64_t file_count = 0;    // of the stills that its source has

  Size size;  // of the frame that the findings lie in
  std::vector<Event> events;
  Timing timing;
  int next_id = 0;  // for an object
  std::string run;  // set by a tracker, and different at each of its starts
  std::vector<Counter> counters;
  Look look = Look::whole;  // of the model that has seen least

  // Gives ids to the objects that have none.
  void number(Findings& found);
  // Adds numbered findings to the frame or to one of its objects. If that is gone, so are they.
  void attach(Findings found, int parent = no_object);
};

// The label at `index`, or "class N" if there is none.
std::string label_of(std::span<const std::string> labels, int index, int class_id);

// One line of JSON, with its newline.
std::string json_line(const FrameResult& result);

// One object each, with the stream and the times of the result.
std::string json_event(const FrameResult& result, const Event& event);
std::string json_counts(const FrameResult& result);

}  // namespace fovea
