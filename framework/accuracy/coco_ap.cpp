#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "framework/accuracy/masks.hpp"
#include "framework/accuracy/score.hpp"
#include "framework/support/error.hpp"

namespace fovea::accuracy {
namespace {

constexpr int overlap_count = 10;   // 0.50 to 0.95
constexpr size_t most_found = 100;  // for each picture and category

struct AreaRange {
  double least;
  double most;

  [[nodiscard]] bool holds(double area) const { return area >= least && area <= most; }
};
constexpr std::array<AreaRange, 4> area_ranges{{{0, 1e10}, {0, 32 * 32}, {32 * 32, 96 * 96}, {96 * 96, 1e10}}};

enum class Outcome : std::uint8_t { wrong, right, ignored };

struct Judged {
  double score;
  size_t rank;  // in its scene
  std::array<Outcome, overlap_count> outcomes;
};

// The results of one category in one range of areas.
struct Ranking {
  std::vector<Judged> judged;
  double truths = 0;

  [[nodiscard]] PrecisionCurve curve(int level) const {
    std::vector<bool> right;
    for (const auto& each : judged) {
      if (each.outcomes[level] != Outcome::ignored) right.push_back(each.outcomes[level] == Outcome::right);
    }
    return {right, truths};
  }

  [[nodiscard]] double precision(int first_level, int levels) const {
    double sum = 0;
    for (int level = first_level; level < first_level + levels && truths > 0; ++level)
      sum += curve(level).sampled_mean(100);
    return truths > 0 ? sum / levels : -1;
  }

  [[nodiscard]] double recall(size_t limit) const {
    std::int64_t right = 0;
    for (const auto& each : judged) right += each.rank < limit ? std::ranges::count(each.outcomes, Outcome::right) : 0;
    return truths > 0 ? static_cast<double>(right) / overlap_count / truths : -1;
  }
};

// These give a row of the truths for each found object.

std::vector<double> box_overlaps(const Scene& scene) {
  std::vector<double> overlaps;
  for (const auto* found : scene.found) {
    for (const auto* truth : scene.truths) overlaps.push_back(box_overlap(found->box, truth->box, truth->crowd));
  }
  return overlaps;
}

std::vector<double> mask_overlaps(const Scene& scene, const Picture& picture) {
  std::vector<double> overlaps;
  if (scene.found.empty() || scene.truths.empty()) return overlaps;
  const auto drawn = [&](const Annotation* object) {
    Rle mask = object->mask ? *object->mask : draw_polygons(object->polygons, picture.size);
    const auto area = static_cast<double>(mask.area());
    return std::pair(std::move(mask), area);
  };
  std::vector<std::pair<Rle, double>> truths;
  std::ranges::transform(scene.truths, std::back_inserter(truths), drawn);
  for (const auto* object : scene.found) {
    const auto [found, found_area] = drawn(object);
    for (size_t t = 0; t < truths.size(); ++t) {
      const auto& [truth, true_area] = truths[t];
      if (found.size != truth.size) {
        throw ConfigError("image {} has masks of {}x{}, but a result has one of {}x{}", picture.id, truth.size.width,
                          truth.size.height, found.size.width, found.size.height);
      }
      const auto common = static_cast<double>(common_area(found, truth));
      overlaps.push_back(
          common == 0 ? 0 : common / (scene.truths[t]->crowd ? found_area : found_area + true_area - common));
    }
  }
  return overlaps;
}

// Gives each found object, best first, the free true one that it overlaps most.
void judge(const Scene& scene, const std::vector<double>& overlaps, AreaRange range, Ranking& ranking) {
  std::vector<size_t> order(scene.truths.size());
  std::iota(order.begin(), order.end(), 0);  // NOLINT(modernize-use-ranges): not in the GCC of boards
  const auto counts = [&](size_t t) {
    return !scene.truths[t]->crowd && !scene.truths[t]->difficult && range.holds(scene.truths[t]->area);
  };
  const size_t counted = order.size() - std::ranges::stable_partition(order, counts).size();
  ranking.truths += static_cast<double>(counted);
  std::vector<std::array<bool, overlap_count>> taken(order.size());
  for (size_t rank = 0; rank < scene.found.size(); ++rank) {
    const double* row = overlaps.data() + (rank * order.size());
    const bool may_match = std::any_of(row, row + order.size(), [](double overlap) { return overlap >= 0.5; });
    Judged& judged = ranking.judged.emplace_back(Judged{scene.found[rank]->score, rank});
    judged.outcomes.fill(range.holds(scene.found[rank]->area) ? Outcome::wrong : Outcome::ignored);
    for (int level = 0; level < overlap_count && may_match; ++level) {
      double best = 0.5 + (level * ((0.95 - 0.5) / (overlap_count - 1)));  // to the last bit as NumPy spaces them
      size_t match = order.size();
      for (size_t t = 0; t < order.size() && (t < counted || match >= counted); ++t) {
        if ((taken[t][level] && !scene.truths[order[t]]->crowd) || row[order[t]] < best) continue;
        best = row[order[t]];
        match = t;
      }
      if (match == order.size()) continue;
      taken[match][level] = true;
      judged.outcomes[level] = match < counted ? Outcome::right : Outcome::ignored;
    }
  }
}

ClassScore score_category(const std::string& name, std::array<Ranking, area_ranges.size()>& rankings) {
  for (auto& ranking : rankings) std::ranges::stable_sort(ranking.judged, std::greater(), &Judged::score);
  const auto& [all, small, medium, large] = rankings;
  return {name,
          static_cast<std::int64_t>(all.truths),
          {{"AP", all.precision(0, overlap_count)},
           {"AP50", all.precision(0, 1)},
           {"AP75", all.precision(5, 1)},
           {"AP_small", small.precision(0, overlap_count)},
           {"AP_medium", medium.precision(0, overlap_count)},
           {"AP_large", large.precision(0, overlap_count)},
           {"AR1", all.recall(1)},
           {"AR10", all.recall(10)},
           {"AR100", all.recall(most_found)},
           {"AR_small", small.recall(most_found)},
           {"AR_medium", medium.recall(most_found)},
           {"AR_large", large.recall(most_found)}},
          all.curve(0).sampled(100)};
}

}  // namespace

Score score_coco(const DataSet& truth, const std::vector<Annotation>& results, bool masks) {
  std::vector<bool> scored(truth.pictures.size(), true);
  for (const auto& object : truth.annotations)
    scored[object.picture] = scored[object.picture] && (!masks || object.has_mask());
  Score score{fmt::format("COCO {} on {} pictures", masks ? "masks" : "boxes", std::ranges::count(scored, true)),
              masks ? "mask_" : "", "objects"};

  auto categories = group_scenes(truth, results);
  for (size_t category = 0; category < categories.size(); ++category) {
    std::array<Ranking, area_ranges.size()> rankings;
    for (auto& [picture, scene] : categories[category]) {
      if (!scored[picture]) continue;
      scene.found.resize(std::min(scene.found.size(), most_found));
      const auto overlaps = masks ? mask_overlaps(scene, truth.pictures[picture]) : box_overlaps(scene);
      for (size_t range = 0; range < rankings.size(); ++range)
        judge(scene, overlaps, area_ranges[range], rankings[range]);
    }
    if (rankings[0].truths > 0) score.classes.push_back(score_category(truth.categories[category].name, rankings));
  }

  std::array<Ranking, area_ranges.size()> none;
  score.figures = score_category("", none).figures;
  for (size_t i = 0; i < score.figures.size(); ++i) score.figures[i].value = class_mean(score.classes, i);
  for (auto& each : score.classes) each.figures = {each.figures[0], each.figures[1], each.figures[2], each.figures[8]};
  return score;
}

}  // namespace fovea::accuracy
