#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include <utility>
#include "framework/accuracy/score.hpp"
#include "framework/image/indexed_png.hpp"
#include "framework/support/error.hpp"

namespace fovea::accuracy {
namespace {

struct Pair {
  IndexedPicture truth;
  IndexedPicture found;
};

Pair read_pair(const DataSet& truth, const Picture& picture, const fs::path& folder) {
  const auto path = (folder / picture.file).replace_extension(".png");
  Pair pair{read_indexed_png(picture.map), read_indexed_png(path)};
  if (pair.truth.size != pair.found.size) {
    throw ConfigError("{} is {}x{}, but the result for it is {}x{}", picture.map.string(), pair.truth.size.width,
                      pair.truth.size.height, pair.found.size.width, pair.found.size.height);
  }
  if (truth.foreground) {
    for (auto* side : {&pair.truth, &pair.found}) std::ranges::replace_if(side->pixels, std::identity(), 1);
  }
  for (const auto id : pair.truth.pixels) {
    if (id >= truth.categories.size() && id != no_class) {
      throw ConfigError("{} has the value {}, but there are {} classes; if it numbers objects, set `foreground`",
                        picture.map.string(), id, truth.categories.size());
    }
  }
  return pair;
}

}  // namespace

Score score_maps(const DataSet& truth, const fs::path& folder) {
  Score score{fmt::format("Class maps of {} pictures", truth.pictures.size()), "", "pixels"};
  std::array<double, 256> true_pixels{};
  std::array<double, 256> found_pixels{};
  std::array<double, 256> right_pixels{};
  bool unscored = false;
  for (int index = 0; index < std::ssize(truth.pictures); ++index) {
    const auto [wanted, found] = read_pair(truth, truth.pictures[index], folder);
    double wrong = 0;
    for (size_t i = 0; i < wanted.pixels.size(); ++i) {
      unscored = unscored || wanted.pixels[i] == no_class;
      if (wanted.pixels[i] == no_class) continue;
      ++true_pixels[wanted.pixels[i]];
      ++found_pixels[found.pixels[i]];
      ++(wanted.pixels[i] == found.pixels[i] ? right_pixels[found.pixels[i]] : wrong);
    }
    const double share = wrong / static_cast<double>(wanted.pixels.size());
    score.worst.push_back({index, share, fmt::format("{:.1f}% of the pixels are wrong", 100 * share)});
  }

  const double all_true = std::reduce(true_pixels.begin(), true_pixels.end());
  if (all_true == true_pixels[0] && unscored) {
    throw ConfigError(
        "the masks hold only 0 and 255, which is not scored; set `foreground` to the class it stands for");
  }
  for (int id = 0; std::cmp_less(id, no_class); ++id) {
    if (id < std::ssize(truth.categories) && !truth.categories[id].scored) {
      true_pixels[id] = found_pixels[id] = right_pixels[id] = 0;
    }
    const double either = true_pixels[id] + found_pixels[id] - right_pixels[id];
    if (either == 0) continue;
    score.classes.push_back({truth.name_of(id),
                             static_cast<std::int64_t>(true_pixels[id]),
                             {{"IoU", right_pixels[id] / either},
                              {"recall", true_pixels[id] > 0 ? right_pixels[id] / true_pixels[id] : -1}}});
  }
  const double labelled = std::reduce(true_pixels.begin(), true_pixels.end());
  score.figures = {
      {"mIoU", class_mean(score.classes, 0)},
      {"pixel_accuracy", labelled > 0 ? std::reduce(right_pixels.begin(), right_pixels.end()) / labelled : -1}};

  keep_worst(score.worst);
  for (auto& each : score.worst) {
    auto [wanted, found] = read_pair(truth, truth.pictures[each.picture], folder);
    std::ranges::transform(wanted.pixels, found.pixels, found.pixels.begin(),
                           [](std::uint8_t a, std::uint8_t b) { return a != b && a != no_class ? 9 : 0; });  // 9 is red
    each.wrong_pixels = encode_indexed_png(found);
  }
  return score;
}

}  // namespace fovea::accuracy
