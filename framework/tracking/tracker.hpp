#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "framework/support/system.hpp"
#include "framework/tracking/assignment.hpp"
#include "framework/tracking/motion.hpp"

namespace fovea {

class Neighbours;

// Boxes down to this score can keep a track going, though they start none.
inline constexpr float weakest_score = 0.1F;

struct Detection {
  Box box;  // with an area
  float score = 1;
  int kind = 0;  // any number for its class
  bool weak = false;
  std::span<const float> looks;  // an embedding of unit length, or none
};

// Joins the boxes of one stream's frames into tracks. It never looks ahead.
class Tracker {
 public:
  struct Track {
    Motion motion;
    Box box;                    // on this frame
    std::int64_t id = 0;        // from 1, once it is confirmed
    int detection = unmatched;  // of this frame
    bool shown = true;          // it was detected, or its prediction can be trusted
    float score = 0;            // of its last detection
    int kind = 0;               // that it has mostly had
    Seconds born{};
    Seconds seen{};

    float proof = 0;
    float kind_lead = 0;
    int misses = 0;  // analysed frames since it was seen
    std::vector<float> looks;
  };

  // A track ends when it has not been seen for `max_age`.
  explicit Tracker(Seconds max_age) : max_age_(max_age) {}

  // Times must not fall. `bounds` is what the camera sees.
  // Nothing counts as missed of the `resting` kinds, whose model has let the frame pass.
  void update(Seconds time, std::span<const Detection> detections, const Box& bounds,
              std::span<const int> resting = {});
  void end_all();
  // The frames have another size from now on.
  void rescale(const Affine& map);

  [[nodiscard]] const std::vector<Track>& tracks() const { return tracks_; }
  // The ids that the last call ended.
  [[nodiscard]] const std::vector<std::int64_t>& ended() const { return ended_; }

 private:
  void predict(Seconds time);
  void match(std::span<const Detection> detections, const Neighbours& near, bool weak);
  [[nodiscard]] float gain(const Track& track, const Detection& found) const;
  bool follow_camera(std::span<const Detection> detections);
  void absorb(Track& track, const Detection& found);
  void learn_looks(Track& track, std::span<const float> looks);
  [[nodiscard]] bool may_show_lost(const Track& track, std::span<const Detection> detections,
                                   const Neighbours& near) const;
  void start_tracks(std::span<const Detection> detections, const Neighbours& near);

  Seconds max_age_;
  Seconds time_{};
  float step_ = 0;  // seconds since the last analysed frame
  std::vector<Track> tracks_;
  std::vector<std::int64_t> ended_;
  std::int64_t last_id_ = 0;
  std::array<float, 2> camera_speed_{};
  // The usual cosines between two looks of one object and of two, which differ from model to model.
  float same_cosine_ = 0.9F;
  float other_cosine_ = 0.5F;
  std::vector<float> last_looks_;
  std::vector<Pairing> candidates_;
  std::vector<std::uint8_t> taken_;  // by detection
};

}  // namespace fovea
