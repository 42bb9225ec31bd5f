#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "framework/config/settings.hpp"
#include "framework/effort/glance.hpp"
#include "framework/result/result.hpp"
#include "framework/tracking/answers.hpp"
#include "framework/tracking/colours.hpp"
#include "framework/tracking/patch.hpp"
#include "framework/tracking/tracker.hpp"

namespace fovea {

const Keys& track_keys();

// Tracks the objects of one stream's results, and adds the events of their starts and ends.
class Tracks {
 public:
  explicit Tracks(const Settings& settings);

  // The result is in pixels of the stored frame. Its objects get their tracks, steady labels and filtered boxes, and
  // weak and predicted ones join them. With a picture, colours help to match, and each track keeps its best view.
  // Models that skip frames say by `glances` what they have seen, and get their answers.
  void follow(FrameResult& result, const FrameGeometry& geometry, const Image* picture = nullptr,
              std::span<const ModelGlance> glances = {});
  // Adds the ends of all tracks to a result, which need not have a frame.
  void end_all(FrameResult& result);

 private:
  struct ObjectKind {
    std::string label;
    std::string model;
    int class_id;
  };

  struct Life {
    TrackRecord record;
    int kind = 0;
    Box first_box;
    Box last_box;
    Seconds last_time{};
    Seconds step_interval{0.1};
    std::map<std::string, Answers> answers;  // by model
    Answers names;
    std::optional<Object> shape;  // as last detected, where a model skips frames
  };

  int kind_of(const Object& object);
  void detect(const FrameResult& result, const Image* picture);
  [[nodiscard]] Tracker::Sight sight(const Tracker::Track& track, const FrameResult& result,
                                     std::span<const ModelGlance> glances, const Image* picture) const;
  void keep_patches(const Image& picture);
  [[nodiscard]] Object prediction(const Tracker::Track& track, const Box& box) const;
  void answer(const ModelGlance& glance) const;
  void remember(const Tracker::Track& track, Object& object, FrameResult& result, const Image* picture);
  void keep_answers(const Object& object, Life& life) const;
  void report_ends(FrameResult& result);

  Tracker tracker_;
  bool pictures_;
  bool names_colours_;
  std::string run_;
  FrameGeometry geometry_;
  Seconds time_{};
  bool has_embeddings_ = false;
  std::vector<ObjectKind> kinds_;
  std::unordered_map<std::int64_t, Life> lives_;
  std::vector<Detection> detections_;
  std::vector<Colours> colours_;
  std::map<std::int64_t, Patch> patches_;  // by the serial of their tracks
};

}  // namespace fovea
