#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "framework/accuracy/mot_file.hpp"

namespace fovea::accuracy {

// What HOTA, CLEAR and the identity figures are made of, as TrackEval counts them. Sequences add up.
struct TrackScore {
  static constexpr size_t steps = 19;  // of the overlap, from 0.05 to 0.95

  struct AtOverlap {
    double matches = 0;
    double association = 0;  // these two are summed over the matches
    double overlap = 0;
  };

  double truths = 0;
  double found = 0;
  std::array<AtOverlap, steps> hota{};
  AtOverlap clear;
  double switches = 0;
  double fragments = 0;
  std::array<double, 3> coverage{};  // objects that are mostly tracked, partly tracked and mostly lost
  double identified = 0;

  TrackScore& operator+=(const TrackScore& other);

  // By TrackEval's names. The first are shares, and the second counts.
  using Figures = std::vector<std::pair<std::string, double>>;
  [[nodiscard]] Figures shares() const;
  [[nodiscard]] Figures counts() const;
};

// Both are sorted by frame. Where the truth has classes, only pedestrians count, and boxes on people who sit, ride or
// are reflections are set aside. Throws ConfigError if an id stands twice on a frame.
TrackScore score_tracks(const std::vector<MotRow>& truth, const std::vector<MotRow>& results, int first_frame = 1);

}  // namespace fovea::accuracy
