#pragma once

#include <cstdint>
#include <functional>
#include <optional>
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
    std::int64_t serial = 0;  // unlike the id, it has this from the start
    Box seen_box;
    bool was_weak = false;  // its last detection
    bool rests = false;     // its model has not looked at it on this frame
    bool stands = false;    // its pixels have not changed for a while
    int misses = 0;         // analysed frames since it was seen

    float proof = 0;
    float kind_lead = 0;
    int last_kind = 0;
    std::vector<float> looks;
    bool is_behind = false;  // another, when it was last missed
    Seconds changed{};       // when its pixels last did
    Seconds erratic_until{};
    Seconds ambiguous_until{};
    float misfit = 0;    // the worst of its pixels since it was seen
    int overlooked = 0;  // how often in a row, while it stood
    int rested = 0;      // frames since it was looked at
  };

  // What is known of a track's place on one frame, besides the detections.
  struct Sight {
    bool is_looked_at = true;
    bool is_unchanged = false;    // since it was last looked at
    std::optional<Box> followed;  // where its pixels have gone
    float misfit = 1;             // of those, from 0 to 1
  };

  // A track ends when it has not been seen for `max_age`.
  explicit Tracker(Seconds max_age) : max_age_(max_age) {}

  // Times must not fall. `bounds` is what the camera sees.
  // Without `sight`, the whole frame was looked at. A track that was not does not count as missed.
  void update(Seconds time, std::span<const Detection> detections, const Box& bounds,
              const std::function<Sight(const Track&)>& sight = {});
  void end_all();
  // The frames have another size from now on.
  void rescale(const Affine& map);

  [[nodiscard]] const std::vector<Track>& tracks() const { return tracks_; }
  // The ids that the last call ended.
  [[nodiscard]] const std::vector<std::int64_t>& ended() const { return ended_; }
  // Where a track will be a second after the last frame.
  [[nodiscard]] Box box_in_a_second(const Track& track) const;
  // For how long after it was seen a moving track can do without a look.
  [[nodiscard]] Seconds patience(const Track& track) const;

 private:
  void predict(Seconds time);
  void match(std::span<const Detection> detections, const Neighbours& near, bool weak);
  [[nodiscard]] float gain(const Track& track, const Detection& found) const;
  bool follow_camera(std::span<const Detection> detections);
  void absorb(Track& track, const Detection& found);
  void learn_looks(Track& track, std::span<const float> looks);
  void follow_sight(Track& track, const Sight& sight) const;
  void miss(Track& track, std::span<const Detection> detections, const Neighbours& near) const;
  [[nodiscard]] bool may_show(const Track& track, const Box& bounds) const;
  void start_tracks(std::span<const Detection> detections, const Neighbours& near);

  Seconds max_age_;
  Seconds time_{};
  float step_ = 0;  // seconds since the last analysed frame
  std::vector<Track> tracks_;
  std::vector<std::int64_t> ended_;
  std::int64_t last_id_ = 0;
  std::int64_t last_serial_ = 0;
  std::array<float, 2> camera_speed_{};
  // The usual cosines between two looks of one object and of two, which differ from model to model.
  float same_cosine_ = 0.9F;
  float other_cosine_ = 0.5F;
  std::vector<float> last_looks_;
  std::vector<Pairing> candidates_;
  std::vector<std::uint8_t> taken_;  // by detection
};

}  // namespace fovea
