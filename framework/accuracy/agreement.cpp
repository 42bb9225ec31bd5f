#include "framework/accuracy/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "framework/accuracy/masks.hpp"
#include "framework/support/error.hpp"

namespace fovea::accuracy {
namespace {

// The first finding of each model, or null.
template <typename Finding>
std::pair<const Finding*, const Finding*> best_of_each(const std::vector<Finding>& findings, const std::string& first) {
  const auto best = [&](bool is_first) {
    const auto found =
        std::ranges::find_if(findings, [&](const Finding& each) { return (each.model == first) == is_first; });
    return found != findings.end() ? &*found : nullptr;
  };
  return {best(true), best(false)};
}

using Objects = std::vector<const Object*>;

// Pairs that overlap by half, the closest first.
std::vector<std::array<const Object*, 2>> match(Objects firsts, Objects seconds) {
  std::vector<std::tuple<float, size_t, size_t>> candidates;
  for (size_t a = 0; a < firsts.size(); ++a) {
    for (size_t b = 0; b < seconds.size(); ++b) {
      if (const float common = overlap(firsts[a]->box, seconds[b]->box); common >= 0.5)
        candidates.emplace_back(-common, a, b);
    }
  }
  std::ranges::sort(candidates);
  std::vector<std::array<const Object*, 2>> pairs;
  for (const auto& [closeness, a, b] : candidates) {
    if (firsts[a] == nullptr || seconds[b] == nullptr) continue;
    pairs.push_back({std::exchange(firsts[a], nullptr), std::exchange(seconds[b], nullptr)});
  }
  return pairs;
}

}  // namespace

double Agreement::Counts::share() const {
  return first + second > 0 ? 2 * static_cast<double>(both) / static_cast<double>(first + second) : -1;
}

void Agreement::measure(const std::string& name, double value) {
  Spread& spread = spreads_.try_emplace(name, Spread{0, 0, value, value}).first->second;
  spread = {spread.sum + value, spread.count + 1, std::min(spread.least, value), std::max(spread.most, value)};
}

void Agreement::count(const std::string& label, Counts counts) {
  for (Counts* total : {&all_, &by_label_[label]}) {
    *total = {total->first + counts.first, total->second + counts.second, total->both + counts.both};
  }
}

void Agreement::add(const FrameResult& result) {
  const auto unmatched = [&] { return all_.first + all_.second - (2 * all_.both); };
  const auto before = unmatched();
  const auto add_best = [&](const auto& findings, const auto& label_of, const auto& same) {
    const auto [a, b] = best_of_each(findings, first_);
    const bool agree = a != nullptr && b != nullptr && same(*a, *b);
    if (agree) measure("score_difference", std::abs(a->score - b->score));
    if (a != nullptr) count(label_of(*a), {1, agree ? 1 : 0, agree ? 1 : 0});
    if (b != nullptr && !agree) count(label_of(*b), {0, 1, 0});
  };
  add_objects(result);
  add_best(
      result.classes, [](const Class& each) { return each.label; },
      [](const Class& a, const Class& b) { return plain_name(a.label) == plain_name(b.label); });
  add_best(
      result.texts, [](const Text& /*each*/) { return "text"; },
      [](const Text& a, const Text& b) { return a.text == b.text; });
  if (const auto [a, b] = best_of_each(result.maps, first_); a != nullptr && b != nullptr)
    add_maps(*a, *b, result.size);
  if (const auto [a, b] = best_of_each(result.embeddings, first_); a != nullptr && b != nullptr) {
    if (a->values.size() != b->values.size()) {
      throw ConfigError("embeddings of {} and {} values cannot be compared", a->values.size(), b->values.size());
    }
    measure("cosine", std::inner_product(a->values.begin(), a->values.end(), b->values.begin(), 0.0));
  }
  if (unmatched() - before <= most_unmatched_) return;
  most_unmatched_ = unmatched() - before;
  worst_frame_ = result.file.empty() ? fmt::format("frame {} of {}", result.frame, result.stream) : result.file;
}

void Agreement::add_objects(const FrameResult& result) {
  std::map<std::string, std::array<Objects, 2>> by_name;
  for (const auto& object : result.objects)
    by_name[plain_name(object.label)][object.model == first_ ? 0 : 1].push_back(&object);
  for (auto& [name, sides] : by_name) {
    auto& [firsts, seconds] = sides;
    const auto pairs = match(firsts, seconds);
    for (const auto& [a, b] : pairs) measure_pair(*a, *b, result.size);
    count((firsts.empty() ? seconds : firsts)[0]->label, {std::ssize(firsts), std::ssize(seconds), std::ssize(pairs)});
  }
}

void Agreement::measure_pair(const Object& a, const Object& b, Size frame) {
  measure("box_overlap", overlap(a.box, b.box));
  measure("box_shift_pixels", std::max({std::abs(a.box.left - b.box.left), std::abs(a.box.top - b.box.top),
                                        std::abs(a.box.right - b.box.right), std::abs(a.box.bottom - b.box.bottom)}));
  measure("score_difference", std::abs(a.score - b.score));
  for (size_t i = 0; i < a.points.size() && a.points.size() == b.points.size(); ++i) {
    measure("point_shift_pixels", std::hypot(a.points[i].x - b.points[i].x, a.points[i].y - b.points[i].y));
  }
  if (!a.mask || !b.mask) return;
  const Rle first = draw_runs(*a.mask, frame);
  const Rle second = draw_runs(*b.mask, frame);
  const auto common = common_area(first, second);
  const auto either = first.area() + second.area() - common;
  if (either > 0) measure("mask_overlap", static_cast<double>(common) / static_cast<double>(either));
}

void Agreement::add_maps(const ClassMap& a, const ClassMap& b, Size frame) {
  const auto firsts = draw_regions(a, frame);
  for (const auto& [id, region] : firsts) count(a.label(id), {region.area(), 0, 0});
  for (const auto& [id, region] : draw_regions(b, frame)) {
    const auto name = plain_name(b.label(id));
    const auto same =
        std::ranges::find_if(firsts, [&](const auto& first) { return plain_name(a.label(first.first)) == name; });
    const bool shared = same != firsts.end();
    count(shared ? a.label(same->first) : b.label(id),
          {0, region.area(), shared ? common_area(same->second, region) : 0});
  }
}

std::vector<Figure> Agreement::figures() const {
  const auto cosines = spreads_.find("cosine");
  std::vector<Figure> figures{{"agreement", cosines != spreads_.end()
                                                ? std::max(0.0, cosines->second.sum / cosines->second.count)
                                                : all_.share()}};
  for (const auto& [name, spread] : spreads_) {
    const bool high_is_good = name == "cosine" || name.ends_with("overlap");
    figures.push_back({"mean_" + name, spread.sum / spread.count});
    figures.push_back(high_is_good ? Figure{"least_" + name, spread.least} : Figure{"most_" + name, spread.most});
  }
  return figures;
}

double ConfidentBoxes::Tally::share() const {
  const auto of = [&](size_t side) {
    return confident[side] > 0 ? static_cast<double>(matched[side]) / static_cast<double>(confident[side]) : 1;
  };
  return std::min(of(0), of(1));
}

void ConfidentBoxes::add(const std::vector<Object>& first, const std::vector<Object>& second) {
  const auto count = [&](const Object& object, size_t side, auto counter) {
    if (object.score < confident_score_) return;
    ++(all_.*counter)[side];
    if (object.box.area() < small_area_) ++(small_.*counter)[side];
  };
  std::map<int, std::array<Objects, 2>> by_class;
  for (size_t side = 0; side < 2; ++side) {
    for (const auto& object : side == 0 ? first : second) {
      by_class[object.class_id][side].push_back(&object);
      count(object, side, &Tally::confident);
    }
  }
  for (const auto& [class_id, sides] : by_class) {
    for (const auto& pair : match(sides[0], sides[1])) {
      for (size_t side = 0; side < 2; ++side) count(*pair[side], side, &Tally::matched);
    }
  }
}

}  // namespace fovea::accuracy
