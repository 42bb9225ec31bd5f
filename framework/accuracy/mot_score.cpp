#include "framework/accuracy/mot_score.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <span>

#include "framework/accuracy/score.hpp"
#include "framework/support/error.hpp"
#include "framework/tracking/assignment.hpp"

namespace fovea::accuracy {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr double half = 0.5 - epsilon;
constexpr double pedestrian = 1;
constexpr std::array distractors{2.0, 7.0, 8.0, 12.0};

using Rows = std::vector<const MotRow*>;
using IdPair = std::pair<int, int>;

std::vector<Pairing> overlaps(const Rows& truths, const Rows& found) {
  std::vector<Pairing> all;
  for (int row = 0; row < std::ssize(truths); ++row) {
    for (int column = 0; column < std::ssize(found); ++column) {
      if (const double value = box_overlap(found[column]->box, truths[row]->box); value > 0)
        all.push_back({row, column, value});
    }
  }
  return all;
}

// Those of `pairs` that make the best matching, when each is worth `worth`.
template <typename Worth>
std::vector<Pairing> matches(std::vector<Pairing> pairs, size_t rows, size_t columns, const Worth& worth) {
  std::vector<Pairing> weighed;
  for (const Pairing& pair : pairs) {
    if (const double gain = worth(pair); gain > 0) weighed.push_back({pair.row, pair.column, gain});
  }
  const auto best = best_matching(static_cast<int>(rows), static_cast<int>(columns), weighed);
  std::erase_if(pairs, [&](const Pairing& pair) { return best[pair.row] != pair.column; });
  return pairs;
}

// Numbers the ids of one side from 0, and counts the frames of each.
struct TrackIds {
  std::map<std::int64_t, int> numbers;
  std::vector<double> lengths;

  std::vector<int> add(const Rows& rows, const char* side) {
    std::vector<int> ids;
    for (const MotRow* row : rows) {
      const int id = numbers.try_emplace(row->id, numbers.size()).first->second;
      if (std::ranges::count(ids, id) > 0)
        throw ConfigError("{}: frame {} has the id {} twice", side, row->frame, row->id);
      lengths.resize(numbers.size());
      ++lengths[ids.emplace_back(id)];
    }
    return ids;
  }
};

struct Frame {
  std::vector<int> truths;
  std::vector<int> found;
  std::vector<Pairing> pairs;

  [[nodiscard]] IdPair ids(const Pairing& pair) const { return {truths[pair.row], found[pair.column]}; }
};

struct Sequence {
  TrackIds truths;
  TrackIds found;
  std::vector<Frame> frames;

  void add(Rows true_rows, Rows found_rows) {
    const auto if_half = [](const Pairing& pair) { return pair.gain >= half ? pair.gain : 0; };
    for (const Pairing& pair : matches(overlaps(true_rows, found_rows), true_rows.size(), found_rows.size(), if_half)) {
      if (std::ranges::count(distractors, true_rows[pair.row]->kind) > 0) found_rows[pair.column] = nullptr;
    }
    std::erase(found_rows, nullptr);
    std::erase_if(true_rows,
                  [](const MotRow* row) { return row->score == 0 || (row->kind > 0 && row->kind != pedestrian); });
    frames.push_back({truths.add(true_rows, "the ground truth"), found.add(found_rows, "the results"),
                      overlaps(true_rows, found_rows)});
  }

  // The frames that two tracks share, over those that either has.
  [[nodiscard]] double alignment(IdPair ids, double shared) const {
    return shared / (truths.lengths[ids.first] + found.lengths[ids.second] - shared);
  }
};

void add_hota(const Sequence& sequence, TrackScore& score) {
  std::map<IdPair, double> shared;
  for (const Frame& frame : sequence.frames) {
    std::vector<double> by_row(frame.truths.size());
    std::vector<double> by_column(frame.found.size());
    for (const auto& [row, column, value] : frame.pairs) {
      by_row[row] += value;
      by_column[column] += value;
    }
    for (const Pairing& pair : frame.pairs)
      shared[frame.ids(pair)] += pair.gain / (by_row[pair.row] + by_column[pair.column] - pair.gain);
  }
  std::map<IdPair, std::array<double, TrackScore::steps>> matched;
  for (const Frame& frame : sequence.frames) {
    const auto worth = [&](const Pairing& pair) {
      return pair.gain * sequence.alignment(frame.ids(pair), shared.at(frame.ids(pair)));
    };
    for (const Pairing& pair : matches(frame.pairs, frame.truths.size(), frame.found.size(), worth)) {
      auto& counts = matched[frame.ids(pair)];
      for (size_t step = 0;
           step < TrackScore::steps && pair.gain >= 0.05 + (0.05 * static_cast<double>(step)) - epsilon; ++step) {
        ++counts[step];
        ++score.hota[step].matches;
        score.hota[step].overlap += pair.gain;
      }
    }
  }
  for (const auto& [ids, counts] : matched) {
    for (size_t step = 0; step < TrackScore::steps; ++step)
      score.hota[step].association += counts[step] * sequence.alignment(ids, counts[step]);
  }
}

void add_clear(const Sequence& sequence, TrackScore& score) {
  struct History {
    int partner = unmatched;
    int matched_on = -2;  // among the frames that have boxes on both sides
    double matches = 0;
  };
  std::vector<History> objects(sequence.truths.lengths.size());
  for (int now = 0; const Frame& frame : sequence.frames) {
    if (frame.truths.empty() || frame.found.empty()) continue;
    const auto worth = [&](const Pairing& pair) {
      const auto [truth, found] = frame.ids(pair);
      const bool goes_on = objects[truth].partner == found && objects[truth].matched_on == now - 1;
      return pair.gain >= half ? pair.gain + (goes_on ? 1000 : 0) : 0;
    };
    for (const Pairing& pair : matches(frame.pairs, frame.truths.size(), frame.found.size(), worth)) {
      const auto [truth, found] = frame.ids(pair);
      History& object = objects[truth];
      if (object.partner != unmatched && object.partner != found) ++score.switches;
      if (object.partner != unmatched && object.matched_on != now - 1) ++score.fragments;
      object = {found, now, object.matches + 1};
      ++score.clear.matches;
      score.clear.overlap += pair.gain;
    }
    ++now;
  }
  for (size_t id = 0; id < objects.size(); ++id) {
    const double share = objects[id].matches / sequence.truths.lengths[id];
    ++score.coverage[share > 0.8 ? 0 : (share >= 0.2 ? 1 : 2)];
  }
}

void add_identity(const Sequence& sequence, TrackScore& score) {
  std::map<IdPair, double> shared;
  for (const Frame& frame : sequence.frames) {
    for (const Pairing& pair : frame.pairs) {
      if (pair.gain >= 0.5) ++shared[frame.ids(pair)];
    }
  }
  std::vector<Pairing> pairs;
  pairs.reserve(shared.size());
  for (const auto& [ids, frames] : shared) pairs.push_back({ids.first, ids.second, frames});
  const auto worth = [](const Pairing& pair) { return pair.gain; };
  for (const Pairing& pair : matches(pairs, sequence.truths.lengths.size(), sequence.found.lengths.size(), worth))
    score.identified += pair.gain;
}

double share(double part, double whole) {
  return part / std::max(whole, 1.0);
}

}  // namespace

TrackScore& TrackScore::operator+=(const TrackScore& other) {
  const auto add = [](AtOverlap& to, const AtOverlap& from) {
    to = {to.matches + from.matches, to.association + from.association, to.overlap + from.overlap};
  };
  for (size_t step = 0; step < steps; ++step) add(hota[step], other.hota[step]);
  add(clear, other.clear);
  for (const auto count : {&TrackScore::truths, &TrackScore::found, &TrackScore::switches, &TrackScore::fragments,
                           &TrackScore::identified}) {
    this->*count += other.*count;
  }
  std::ranges::transform(coverage, other.coverage, coverage.begin(), std::plus());
  return *this;
}

TrackScore::Figures TrackScore::shares() const {
  const auto mean = [&](const auto& figure) {
    return std::transform_reduce(hota.begin(), hota.end(), 0.0, std::plus(), figure) / steps;
  };
  const auto detection = [&](const AtOverlap& at) { return share(at.matches, truths + found - at.matches); };
  const auto association = [](const AtOverlap& at) { return share(at.association, at.matches); };
  return {{"HOTA", mean([&](const AtOverlap& at) { return std::sqrt(detection(at) * association(at)); })},
          {"DetA", mean(detection)},
          {"AssA", mean(association)},
          {"LocA", mean([](const AtOverlap& at) { return at.matches > 0 ? at.overlap / at.matches : 1; })},
          {"MOTA", share((2 * clear.matches) - found - switches, truths)},
          {"MOTP", share(clear.overlap, clear.matches)},
          {"IDF1", share(2 * identified, truths + found)},
          {"IDP", share(identified, found)},
          {"IDR", share(identified, truths)}};
}

TrackScore::Figures TrackScore::counts() const {
  return {{"CLR_TP", clear.matches},
          {"CLR_FP", found - clear.matches},
          {"CLR_FN", truths - clear.matches},
          {"IDSW", switches},
          {"Frag", fragments},
          {"MT", coverage[0]},
          {"PT", coverage[1]},
          {"ML", coverage[2]}};
}

TrackScore score_tracks(const std::vector<MotRow>& truth, const std::vector<MotRow>& results, int first_frame) {
  std::map<int, std::pair<Rows, Rows>> frames;
  for (const MotRow& row : truth) frames[row.frame].first.push_back(&row);
  for (const MotRow& row : results) frames[row.frame].second.push_back(&row);
  Sequence sequence;
  for (const auto& [frame, rows] : frames) {
    if (frame >= first_frame) sequence.add(rows.first, rows.second);
  }
  TrackScore score{std::reduce(sequence.truths.lengths.begin(), sequence.truths.lengths.end()),
                   std::reduce(sequence.found.lengths.begin(), sequence.found.lengths.end())};
  add_hota(sequence, score);
  add_clear(sequence, score);
  add_identity(sequence, score);
  return score;
}

}  // namespace fovea::accuracy
