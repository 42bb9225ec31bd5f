#pragma once

#include <cmath>

#include <algorithm>
#include "framework/model/recipe.hpp"
#include "framework/tensor/table.hpp"

namespace fovea {

inline float sigmoid(float logit) {
  return 1 / (1 + std::exp(-logit));
}

// Turns a head's numbers into scores, and a threshold into the head's numbers, so that a sigmoid is computed only for
// the few cells that pass.
class Scores {
 public:
  Scores(bool logits, float threshold)
      : logits_(logits),
        // The margin covers rounding; the score itself is compared afterwards.
        bar_(logits ? std::log(threshold / (1 - threshold)) - 1e-3F : threshold) {}
  Scores(Activation activation, float threshold) : Scores(activation == Activation::sigmoid, threshold) {}

  [[nodiscard]] float operator()(float value) const { return logits_ ? sigmoid(value) : value; }
  [[nodiscard]] float bar() const { return bar_; }

 private:
  bool logits_;
  float bar_;
};

// Turns the logits of one cell into probabilities.
class Softmax {
 public:
  Softmax(const Table& logits, int cell) {
    const auto values = logits.values(cell);
    for (const float value : values) highest_ = std::max(highest_, value);
    for (const float value : values) total_ += std::exp(value - highest_);
  }

  [[nodiscard]] float operator()(float logit) const { return std::exp(logit - highest_) / total_; }

 private:
  float highest_ = -INFINITY;
  float total_ = 0;
};

}  // namespace fovea
