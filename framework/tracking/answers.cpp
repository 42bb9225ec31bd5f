#include "framework/tracking/answers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fovea {

void Answers::add(const Findings& found, float weight) {
  constexpr size_t most_texts = 16;
  weight_ += weight;
  most_classes_ = std::max(most_classes_, found.classes.size());
  for (const Class& each : found.classes) {
    classes_.try_emplace(each.class_id, Class{each.class_id, 0, each.label, each.model}).first->second.score +=
        weight * each.score;
  }
  for (const Text& each : found.texts) {
    auto known = std::ranges::find(texts_, each.text, &Text::text);
    if (known == texts_.end()) known = texts_.insert(known, {each.text, 0, each.model});
    known->score += weight * each.score;
    std::ranges::stable_sort(texts_, std::greater(), &Text::score);
    texts_.resize(std::min(texts_.size(), most_texts));
  }
  for (const Embedding& each : found.embeddings) {
    embedding_.model = each.model;
    embedding_.values.resize(each.values.size());
    for (size_t i = 0; i < each.values.size(); ++i) embedding_.values[i] += weight * each.values[i];
  }
}

Findings Answers::combined() const {
  Findings all;
  if (!(weight_ > 0)) return all;
  for (const auto& [id, each] : classes_) all.classes.emplace_back(each).score /= weight_;
  std::ranges::stable_sort(all.classes, std::greater(), &Class::score);
  all.classes.resize(std::min(all.classes.size(), most_classes_));
  if (!texts_.empty()) all.texts.emplace_back(texts_[0]).score /= weight_;
  const auto& sum = embedding_.values;
  if (const float length = std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0F)); length > 0) {
    for (float& value : all.embeddings.emplace_back(embedding_).values) value /= length;
  }
  return all;
}

}  // namespace fovea
