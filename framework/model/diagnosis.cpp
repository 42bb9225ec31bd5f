#include "framework/model/diagnosis.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <numeric>

namespace fovea {
namespace {

constexpr float sure_score = 0.5F;
constexpr std::int64_t most_sure_objects = 300;  // a frame, on average; a crowd gives about a hundred
constexpr const char* input_keys = "`input.order`, `input.scale`, `input.mean`, `input.std` and `input.fit`";

bool is_finite(const Tensor& tensor) {
  // In the order of memory, it is copied a row at a time.
  std::vector<int> order(tensor.rank());
  std::iota(order.begin(), order.end(), 0);  // NOLINT(modernize-use-ranges): not in the GCC of boards
  std::ranges::stable_sort(order, std::greater(),
                           [&](int axis) { return tensor.shape[axis] == 1 ? INT64_MAX : tensor.strides[axis]; });
  return std::ranges::all_of(real_values(tensor.transposed(order)), [](float value) { return std::isfinite(value); });
}

bool is_uniform(const ClassMap& map) {
  return std::equal(map.cells->begin() + 1, map.cells->end(), map.cells->begin());
}

}  // namespace

void Diagnosis::note(const Findings& found, const Outputs& outputs, const Family& family, const Recipe& recipe,
                     const Filter& filter) {
  const std::scoped_lock lock(mutex_);
  ++frames_;
  sure_objects_ +=
      std::ranges::count_if(found.objects, [](const Object& object) { return object.score >= sure_score; });
  if (!found.classes.empty() && !recipe.multi_label && filter.classes.empty()) {
    best_score_ = std::max(best_score_, found.classes[0].score);
    // A second softmax leaves no score above e / classes.
    const auto classes = static_cast<float>(family.count_classes(outputs, recipe).value_or(1));
    least_plausible_ = classes >= 10 ? std::max(3 / classes, 0.05F) : 0;
  }
  found_any_ = found_any_ || !found.objects.empty() || !found.classes.empty() || !found.texts.empty() ||
               !found.embeddings.empty() || !std::ranges::all_of(found.maps, is_uniform);
  // Looking closer costs time, so it is done at ever longer intervals.
  if (found_any_ || !std::has_single_bit(static_cast<std::uint64_t>(frames_))) return;
  if (frames_ == 1) not_finite_ = !std::ranges::all_of(outputs.tensors, is_finite);
  threshold_ = filter.threshold;
  only_some_classes_ = !filter.classes.empty();
  if (!found.maps.empty()) {
    only_class_ = recipe.label(found.maps[0].cells->front());
    return;
  }
  const auto weak =
      family.decode(outputs, recipe,
                    {.threshold = 0.01F, .max_objects = 1, .top_k = 1, .classes = filter.classes, .boxes_only = true});
  for (const auto& object : weak.objects) best_score_ = std::max(best_score_, object.score);
  for (const auto& other : weak.classes) best_score_ = std::max(best_score_, other.score);
}

std::string Diagnosis::doubt() const {
  const std::scoped_lock lock(mutex_);
  if (not_finite_) return fmt::format("gave outputs that are NaN or infinite; check `precision`, {}", input_keys);
  if (sure_objects_ > most_sure_objects * frames_) {
    return fmt::format("found {} sure objects a frame, which is implausible; check `family`, `activation`, {}",
                       sure_objects_ / frames_, input_keys);
  }
  if (best_score_ < least_plausible_ && least_plausible_ > 0) {
    return fmt::format("gave no class more than {:.3f}, which is implausible; check `activation`, {}", best_score_,
                       input_keys);
  }
  if (found_any_ || frames_ == 0) return {};
  auto what = only_class_.empty() ? "nothing" : fmt::format("only '{}'", only_class_);
  if (best_score_ >= 0)
    what += fmt::format(" (the best score seen was {:.2f}; `threshold` is {:g})", best_score_, threshold_);
  return fmt::format("found {}; if there is more to see, check {}{}{}", what,
                     best_score_ >= sure_score / 2 ? "`threshold`, " : "", only_some_classes_ ? "`classes`, " : "",
                     input_keys);
}

}  // namespace fovea
