#include "framework/accuracy/score.hpp"

#include <algorithm>
#include <numeric>

namespace fovea::accuracy {

void keep_worst(std::vector<Case>& cases) {
  constexpr size_t shown = 12;
  std::erase_if(cases, [](const Case& each) { return each.loss <= 0; });
  std::ranges::stable_sort(cases, std::greater(), &Case::loss);
  cases.resize(std::min(cases.size(), shown));
}

double class_mean(const std::vector<ClassScore>& classes, size_t figure) {
  double sum = 0;
  double count = 0;
  for (const auto& each : classes) {
    if (each.figures[figure].value < 0) continue;
    sum += each.figures[figure].value;
    ++count;
  }
  return count > 0 ? sum / count : -1;
}

double box_overlap(const std::array<double, 4>& a, const std::array<double, 4>& b, bool crowd) {
  const double width = std::min(a[0] + a[2], b[0] + b[2]) - std::max(a[0], b[0]);
  const double height = std::min(a[1] + a[3], b[1] + b[3]) - std::max(a[1], b[1]);
  if (width <= 0 || height <= 0) return 0;
  const double common = width * height;
  return common / (crowd ? a[2] * a[3] : (a[2] * a[3]) + (b[2] * b[3]) - common);
}

std::vector<std::map<int, Scene>> group_scenes(const DataSet& truth, const std::vector<Annotation>& results) {
  std::vector<std::map<int, Scene>> categories(truth.categories.size());
  for (const auto& object : truth.annotations) categories[object.category][object.picture].truths.push_back(&object);
  for (const auto& object : results) categories[object.category][object.picture].found.push_back(&object);
  for (auto& scenes : categories) {
    for (auto& [picture, scene] : scenes) std::ranges::stable_sort(scene.found, std::greater(), &Annotation::score);
  }
  return categories;
}

PrecisionCurve::PrecisionCurve(const std::vector<bool>& right, double truths) : truths_(truths) {
  for (size_t rank = 0; rank < right.size(); ++rank) {
    if (right[rank]) precisions_.push_back(static_cast<double>(precisions_.size() + 1) / static_cast<double>(rank + 1));
  }
  std::inclusive_scan(precisions_.rbegin(), precisions_.rend(), precisions_.rbegin(),
                      [](double a, double b) { return std::max(a, b); });
}

std::vector<double> PrecisionCurve::sampled(int steps) const {
  std::vector<double> samples(steps + 1);
  size_t right = 0;
  for (int step = 0; step <= steps; ++step) {
    const double recall = step * (1.0 / steps);  // to the last bit as NumPy spaces them
    while (right < precisions_.size() && static_cast<double>(right + 1) / truths_ < recall) ++right;
    if (right == precisions_.size()) break;
    samples[step] = precisions_[right];
  }
  return samples;
}

double PrecisionCurve::sampled_mean(int steps) const {
  const auto samples = sampled(steps);
  return std::reduce(samples.begin(), samples.end()) / (steps + 1);
}

double PrecisionCurve::area() const {
  return std::reduce(precisions_.begin(), precisions_.end()) / truths_;
}

}  // namespace fovea::accuracy
