#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "framework/model/family.hpp"

namespace fovea {

// Watches what a model finds over a run, for signs that it is fed or read wrongly. It is thread-safe.
class Diagnosis {
 public:
  // `found` is what `family` has just decoded from `outputs`.
  void note(const Findings& found, const Outputs& outputs, const Family& family, const Recipe& recipe,
            const Filter& filter);

  // What looks wrong and which keys to check, as a sentence without its subject; empty if nothing does.
  [[nodiscard]] std::string doubt() const;

 private:
  mutable std::mutex mutex_;  // guards all
  std::int64_t frames_ = 0;
  std::int64_t sure_objects_ = 0;
  bool found_any_ = false;
  bool not_finite_ = false;
  bool only_some_classes_ = false;
  float best_score_ = -1;
  float threshold_ = 0;
  float least_plausible_ = 0;  // for the best score of a classifier
  std::string only_class_;     // of a class map
};

}  // namespace fovea
