#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "framework/accuracy/score.hpp"

namespace fovea::accuracy {

// How far the findings of two models agree, with no labels to say which is right.
class Agreement {
 public:
  struct Counts {
    std::int64_t first = 0;
    std::int64_t second = 0;
    std::int64_t both = 0;

    [[nodiscard]] double share() const;
  };

  // The models' findings are told apart by the name of the first.
  explicit Agreement(std::string first_model) : first_(std::move(first_model)) {}

  void add(const FrameResult& result);

  // "agreement" first, from 0 to 1, and then the means and extremes of how what was matched differs.
  [[nodiscard]] std::vector<Figure> figures() const;
  // Of objects, best classes or pixels.
  [[nodiscard]] const std::map<std::string, Counts>& by_label() const { return by_label_; }
  // The frame with the most that only one model found; empty if there is none.
  [[nodiscard]] const std::string& worst_frame() const { return worst_frame_; }

 private:
  struct Spread {
    double sum = 0;
    double count = 0;
    double least = 0;
    double most = 0;
  };

  void measure(const std::string& name, double value);
  void count(const std::string& label, Counts counts);
  void add_objects(const FrameResult& result);
  void measure_pair(const Object& a, const Object& b, Size frame);
  void add_maps(const ClassMap& a, const ClassMap& b, Size frame);

  std::string first_;
  Counts all_;
  std::map<std::string, Counts> by_label_;
  std::map<std::string, Spread> spreads_;
  std::int64_t most_unmatched_ = 0;
  std::string worst_frame_;
};

// How many of the boxes that one model is confident of the other finds too. A box near the threshold comes and goes
// with any noise, so a confident one scores well above it, while its partner need only pass.
class ConfidentBoxes {
 public:
  struct Tally {
    std::array<std::int64_t, 2> confident{};  // of each model
    std::array<std::int64_t, 2> matched{};

    // That of the model whose boxes fare worse; 1 if there are none.
    [[nodiscard]] double share() const;
  };

  ConfidentBoxes(float confident_score, float small_area)
      : confident_score_(confident_score), small_area_(small_area) {}

  // What the two models found in one frame.
  void add(const std::vector<Object>& first, const std::vector<Object>& second);

  [[nodiscard]] const Tally& all() const { return all_; }
  [[nodiscard]] const Tally& small() const { return small_; }

 private:
  float confident_score_;
  float small_area_;
  Tally all_;
  Tally small_;
};

}  // namespace fovea::accuracy
