#include <fmt/format.h>

#include <algorithm>

#include "framework/accuracy/score.hpp"

namespace fovea::accuracy {
namespace {

constexpr double shown_score = 0.4;

struct VocMatch {
  const Annotation* found;
  const Annotation* truth;  // null if it is wrong
};

bool counts(const Annotation* truth) {
  return !truth->difficult && !truth->crowd;
}

// A box goes to the true box that it overlaps most, and is wrong if a better one has taken that. Those on a difficult
// object or a crowd are left out.
std::vector<VocMatch> judge(const Scene& scene) {
  std::vector<VocMatch> judged;
  std::vector<bool> taken(scene.truths.size());
  for (const auto* found : scene.found) {
    const auto overlap = [&](const Annotation* truth) { return box_overlap(found->box, truth->box, truth->crowd); };
    // A crowd contains the objects in front of it, and must not take their boxes.
    const auto nearest = std::ranges::max_element(scene.truths, {}, [&](const Annotation* truth) {
      return truth->crowd ? std::min(overlap(truth), 0.5) : overlap(truth);
    });
    if (nearest == scene.truths.end() || overlap(*nearest) < 0.5) {
      judged.push_back({found, nullptr});
    } else if (counts(*nearest)) {
      auto is_taken = taken[nearest - scene.truths.begin()];
      judged.push_back({found, is_taken ? nullptr : *nearest});
      is_taken = true;
    }
  }
  return judged;
}

}  // namespace

Score score_voc(const DataSet& truth, const std::vector<Annotation>& results) {
  Score score{fmt::format("Pascal VOC on {} pictures", truth.pictures.size()), "", "objects"};
  const auto categories = group_scenes(truth, results);
  for (size_t category = 0; category < categories.size(); ++category) {
    std::vector<VocMatch> judged;
    std::int64_t truths = 0;
    for (const auto& [picture, scene] : categories[category]) {
      std::ranges::copy(judge(scene), std::back_inserter(judged));
      truths += std::ranges::count_if(scene.truths, counts);
    }
    if (truths == 0) continue;
    std::ranges::stable_sort(judged, std::greater(), [](const VocMatch& each) { return each.found->score; });
    std::vector<bool> right;
    right.reserve(judged.size());
    for (const auto& each : judged) right.push_back(each.truth != nullptr);
    const PrecisionCurve curve(right, static_cast<double>(truths));
    score.classes.push_back({truth.categories[category].name,
                             truths,
                             {{"AP", curve.area()}, {"AP_11_points", curve.sampled_mean(10)}},
                             curve.sampled(100)});
  }
  score.figures = {{"mAP", class_mean(score.classes, 0)}, {"mAP_11_points", class_mean(score.classes, 1)}};
  return score;
}

std::vector<Case> worst_detections(const DataSet& truth, const std::vector<Annotation>& results) {
  using enum Case::Verdict;
  std::vector<Case> cases(truth.pictures.size());
  auto categories = group_scenes(truth, results);
  for (size_t category = 0; category < categories.size(); ++category) {
    const auto& name = truth.categories[category].name;
    for (auto& [picture, scene] : categories[category]) {
      auto& marks = cases[picture].marks;
      cases[picture].picture = picture;
      std::erase_if(scene.found, [](const Annotation* found) { return found->score < shown_score; });
      const auto judged = judge(scene);
      for (const auto& [found, match] : judged) {
        marks.push_back(
            {found->corners(), fmt::format("{} {:.2f}", name, found->score), match != nullptr ? right : wrong});
      }
      for (const auto* object : scene.truths) {
        if (counts(object) && std::ranges::count(judged, object, &VocMatch::truth) == 0)
          marks.push_back({object->corners(), name, missed});
      }
    }
  }
  for (auto& each : cases) {
    const auto count = [&](Case::Verdict verdict) {
      return std::ranges::count(each.marks, verdict, &Case::Mark::verdict);
    };
    each.loss = static_cast<double>(count(wrong) + count(missed));
    each.note = fmt::format("{} right, {} wrong and {} missed, from a score of {}", count(right), count(wrong),
                            count(missed), shown_score);
  }
  keep_worst(cases);
  return cases;
}

}  // namespace fovea::accuracy
