#pragma once

#include <cmath>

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
  Softmax(const Table& logits, int cell) : highest_(logits.best(cell).second) {
    for (int field = 0; field < logits.fields(); ++field) total_ += std::exp(logits.at(cell, field) - highest_);
  }

  [[nodiscard]] float operator()(float logit) const { return std::exp(logit - highest_) / total_; }

 private:
  float highest_;
  float total_ = 0;
};

}  // namespace fovea
