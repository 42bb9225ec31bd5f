#pragma once

#include <vector>

#include "framework/model/job.hpp"

namespace fovea {

// Which of a model's boxes to keep.
const Keys& filter_keys();

// Turns the outputs of one model's jobs into labelled objects.
class Detector {
 public:
  // `settings` has the filter keys, and may have `anchors` to replace the recipe's.
  // Throws ConfigError if `classes` names one that the model does not have.
  Detector(const Model& model, const Settings& settings);

  // Best first, in pixels of the stored frame and inside it. Throws if the job failed.
  [[nodiscard]] std::vector<Object> objects(const Job& job) const;

 private:
  const Family& family_;
  Recipe recipe_;
  float threshold_;
  float iou_;
  size_t limit_;
  std::vector<int> classes_;  // empty for all
};

}  // namespace fovea
