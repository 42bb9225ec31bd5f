// The base of detectors. One offers boxes; this filters them, suppresses the repeats, and only then asks for the points
// and masks of those that remain.
#pragma once

#include <functional>
#include <vector>

#include "framework/model/family.hpp"
#include "postprocess/parts/nms.hpp"

namespace fovea {

class Candidates {
 public:
  // Gives an object its points or mask, from the cell that its box came from.
  using Details = std::function<void(int cell, Object& object)>;

  Candidates(const Filter& filter, Size input) : filter_(filter), input_(input) {}

  [[nodiscard]] float threshold() const { return filter_.threshold; }

  // Ignores a box whose score is too low, whose class is not wanted, or that is not finite.
  void add(const Box& box, float score, int class_id, int cell = 0);

  // These two hold for the boxes that are added afterwards.
  void detail_with(Details details) { details_.push_back(std::move(details)); }
  void clip_to_input() { clips_ = true; }

  // For a model that gives each object once.
  void keep_overlaps() { suppresses_ = false; }
  // Lets only the best `count` boxes so far compete.
  void keep_best(size_t count) { candidates_ = suppress(std::move(candidates_), 1, count); }

  std::vector<Object> select();

 private:
  const Filter& filter_;
  Size input_;
  bool clips_ = false;
  bool suppresses_ = true;
  std::vector<Details> details_{1};
  std::vector<Candidate> candidates_;
};

class BoxFamily : public Family {
 public:
  [[nodiscard]] Findings decode(const Outputs& outputs, const Recipe& recipe, const Filter& filter) const final;

 private:
  // Offers every box that may reach the threshold, in input pixels.
  virtual void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const = 0;
};

}  // namespace fovea
