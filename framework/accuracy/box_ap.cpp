#include "framework/accuracy/box_ap.hpp"

#include <algorithm>
#include <numeric>

namespace fovea::coco {
namespace {

constexpr int overlap_count = 10;  // 0.50 to 0.95
constexpr int recall_count = 101;
constexpr size_t most_boxes = 100;  // for each image and category

struct AreaRange {
  double least;
  double most;
  [[nodiscard]] bool holds(double area) const { return area >= least && area <= most; }
};

constexpr std::array<AreaRange, 4> area_ranges{{{0, 1e10}, {0, 32 * 32}, {32 * 32, 96 * 96}, {96 * 96, 1e10}}};

// The boxes of one category in one image.
struct Scene {
  std::vector<const Annotation*> truths;
  std::vector<const Annotation*> found;  // best first
};

enum class Outcome : std::uint8_t { wrong, right, ignored };

struct Judged {
  double score;
  size_t rank;  // in its scene
  std::array<Outcome, overlap_count> outcomes;
};

// A crowd may hold any number of objects, so a box is measured by how much of it lies inside.
double overlap(const Annotation& found, const Annotation& truth) {
  const auto& a = found.box;
  const auto& b = truth.box;
  const double width = std::min(a[0] + a[2], b[0] + b[2]) - std::max(a[0], b[0]);
  const double height = std::min(a[1] + a[3], b[1] + b[3]) - std::max(a[1], b[1]);
  if (width <= 0 || height <= 0) return 0;
  const double common = width * height;
  return common / (truth.crowd ? a[2] * a[3] : (a[2] * a[3]) + (b[2] * b[3]) - common);
}

// Gives each found box, best first, the free true box that it overlaps most. Returns how many true boxes count.
size_t judge(const Scene& scene, AreaRange range, std::vector<Judged>& judged) {
  auto truths = scene.truths;
  const auto counts = [&](const Annotation* truth) { return !truth->crowd && range.holds(truth->area); };
  const size_t counted = truths.size() - std::ranges::stable_partition(truths, counts).size();
  std::vector<std::array<bool, overlap_count>> taken(truths.size());
  std::vector<double> overlaps(truths.size());
  for (size_t rank = 0; rank < scene.found.size(); ++rank) {
    const Annotation& found = *scene.found[rank];
    std::ranges::transform(truths, overlaps.begin(), [&](const Annotation* truth) { return overlap(found, *truth); });
    Judged box{found.score, rank};
    for (int level = 0; level < overlap_count; ++level) {
      double best = 0.5 + (level * ((0.95 - 0.5) / (overlap_count - 1)));  // to the last bit as COCO's tools space them
      size_t match = truths.size();
      for (size_t t = 0; t < truths.size() && (t < counted || match >= counted); ++t) {
        if ((taken[t][level] && !truths[t]->crowd) || overlaps[t] < best) continue;
        best = overlaps[t];
        match = t;
      }
      if (match < truths.size()) {
        taken[match][level] = true;
        box.outcomes[level] = match < counted ? Outcome::right : Outcome::ignored;
      } else {
        box.outcomes[level] = range.holds(found.area) ? Outcome::wrong : Outcome::ignored;
      }
    }
    judged.push_back(box);
  }
  return counted;
}

// `judged` is sorted by score.
double average_precision(const std::vector<Judged>& judged, int level, double truths) {
  std::vector<double> precisions;  // at each right box
  double boxes = 0;
  for (const auto& box : judged) {
    if (box.outcomes[level] != Outcome::ignored) ++boxes;
    if (box.outcomes[level] == Outcome::right) precisions.push_back(static_cast<double>(precisions.size() + 1) / boxes);
  }
  std::inclusive_scan(precisions.rbegin(), precisions.rend(), precisions.rbegin(),
                      [](double a, double b) { return std::max(a, b); });
  double sum = 0;
  size_t right = 0;
  for (int step = 0; step < recall_count; ++step) {
    while (right < precisions.size() && static_cast<double>(right + 1) / truths < step * 0.01) ++right;
    if (right < precisions.size()) sum += precisions[right];
  }
  return sum / recall_count;
}

double recall(const std::vector<Judged>& judged, int level, double truths, size_t limit) {
  const auto right = [&](const Judged& box) { return box.rank < limit && box.outcomes[level] == Outcome::right; };
  return static_cast<double>(std::ranges::count_if(judged, right)) / truths;
}

class Mean {
 public:
  void add(double value) {
    sum_ += value;
    ++count_;
  }
  [[nodiscard]] double value() const { return count_ > 0 ? sum_ / count_ : -1; }

 private:
  double sum_ = 0;
  double count_ = 0;
};

// Over all categories, for one range of areas.
struct Means {
  Mean ap, ap50, ap75, ar1, ar10, ar100;

  void add_category(const std::map<Id, Scene>& scenes, AreaRange range) {
    std::vector<Judged> judged;
    double truths = 0;
    for (const auto& [image, scene] : scenes) truths += static_cast<double>(judge(scene, range, judged));
    if (truths == 0) return;
    std::ranges::stable_sort(judged, std::greater(), &Judged::score);
    for (int level = 0; level < overlap_count; ++level) {
      const double precision = average_precision(judged, level, truths);
      ap.add(precision);
      if (level == 0) ap50.add(precision);
      if (level == 5) ap75.add(precision);
      ar1.add(recall(judged, level, truths, 1));
      ar10.add(recall(judged, level, truths, 10));
      ar100.add(recall(judged, level, truths, most_boxes));
    }
  }
};

}  // namespace

std::vector<Figure> score_boxes(const GroundTruth& truth, const std::vector<Annotation>& results) {
  std::map<Id, std::map<Id, Scene>> categories;
  for (const auto& box : truth.annotations) categories[box.category][box.image].truths.push_back(&box);
  for (const auto& box : results) categories[box.category][box.image].found.push_back(&box);

  std::array<Means, area_ranges.size()> means;
  for (auto& [category, scenes] : categories) {
    for (auto& [image, scene] : scenes) {
      std::ranges::stable_sort(scene.found, std::greater(), &Annotation::score);
      scene.found.resize(std::min(scene.found.size(), most_boxes));
    }
    for (size_t range = 0; range < means.size(); ++range) means[range].add_category(scenes, area_ranges[range]);
  }
  const auto& [all, small, medium, large] = means;
  return {{"AP", all.ap.value()},
          {"AP50", all.ap50.value()},
          {"AP75", all.ap75.value()},
          {"AP_small", small.ap.value()},
          {"AP_medium", medium.ap.value()},
          {"AP_large", large.ap.value()},
          {"AR1", all.ar1.value()},
          {"AR10", all.ar10.value()},
          {"AR100", all.ar100.value()},
          {"AR_small", small.ar100.value()},
          {"AR_medium", medium.ar100.value()},
          {"AR_large", large.ar100.value()}};
}

}  // namespace fovea::coco
