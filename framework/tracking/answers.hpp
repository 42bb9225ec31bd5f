#pragma once

#include <map>
#include <string>
#include <vector>

#include "framework/result/result.hpp"

namespace fovea {

// What one model has said about one track: the mean of its classes and embeddings, and the text that won the vote.
class Answers {
 public:
  void add(const Findings& found, float weight);
  [[nodiscard]] Findings combined() const;

 private:
  float weight_ = 0;
  size_t most_classes_ = 0;
  std::map<int, Class> classes_;  // the scores in these three are sums
  std::vector<Text> texts_;
  Embedding embedding_;
};

}  // namespace fovea
