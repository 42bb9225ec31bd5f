#include <fmt/format.h>

#include <algorithm>

#include "framework/accuracy/score.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::accuracy {
namespace {

// The classes that the log gives each picture, best first. -1 is one that the data set does not have.
std::vector<std::vector<int>> read_guesses(const DataSet& truth, const fs::path& log) {
  const Lookup lookup(truth);
  std::vector<std::vector<int>> guesses(truth.pictures.size());
  for (const auto& [place, file, rest] : read_picture_list(log)) {
    auto& classes = guesses[lookup.picture(file)];
    if (!classes.empty()) throw ConfigError("{}: {} is listed twice", place, file);
    for (const auto& word : split(rest, " \t,;")) {
      const int id = to_integer(word).value_or(-2);
      if (id < -1 || (!truth.numbered && id >= std::ssize(truth.categories))) {
        throw ConfigError("{}: {} is not the number of one of the data set's classes", place, word);
      }
      classes.push_back(id);
    }
  }
  const auto missing = std::ranges::find_if(guesses, [](const auto& classes) { return classes.empty(); });
  if (missing != guesses.end())
    throw ConfigError("{} has no class for {}", log.string(), truth.pictures[missing - guesses.begin()].file);
  return guesses;
}

}  // namespace

Score score_top_k(const DataSet& truth, const fs::path& log) {
  struct Tally {
    double pictures = 0;
    double first = 0;
    double among_five = 0;

    [[nodiscard]] std::vector<Figure> figures(bool has_five) const {
      return {{"top1", pictures > 0 ? first / pictures : -1}, {"top5", has_five ? among_five / pictures : -1}};
    }
  };
  const auto guesses = read_guesses(truth, log);
  const bool has_five = std::ranges::any_of(truth.annotations, [&](const Annotation& label) {
    const auto& classes = guesses[label.picture];
    const auto given = std::ssize(classes) - std::ranges::count(classes, -1);
    return classes.size() >= 5 || given >= std::ranges::count(truth.categories, true, &Category::scored);
  });
  Score score{fmt::format("Classes of {} pictures", truth.annotations.size()), "", "pictures"};
  Tally all;
  std::map<int, Tally> by_class;
  for (const auto& label : truth.annotations) {
    const auto& classes = guesses[label.picture];
    const auto found = std::ranges::find(classes, label.category);
    const auto place = found == classes.end() ? 5 : std::min<std::ptrdiff_t>(found - classes.begin(), 5);
    for (Tally* tally : {&all, &by_class[label.category]}) {
      *tally = {tally->pictures + 1, tally->first + (place == 0 ? 1 : 0), tally->among_five + (place < 5 ? 1 : 0)};
    }
    if (place == 0) continue;
    score.worst.push_back({label.picture, static_cast<double>(place),
                           fmt::format("{}, taken for {}", truth.name_of(label.category), truth.name_of(classes[0]))});
  }
  score.figures = all.figures(has_five);
  for (const auto& [id, tally] : by_class)
    score.classes.push_back({truth.name_of(id), static_cast<std::int64_t>(tally.pictures), tally.figures(has_five)});
  keep_worst(score.worst);
  return score;
}

}  // namespace fovea::accuracy
