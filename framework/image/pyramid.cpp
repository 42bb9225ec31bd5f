#include "framework/image/pyramid.hpp"

#include <cmath>

#include "framework/image/resize.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr int first_up_level = 24;
constexpr int unit = 64;
constexpr std::array up_divisors{50, 40, 32, 25, 20, 16};
constexpr std::array usual_factors{0, 12, 26, 44};  // steps of about the fourth root of 2

bool is_base(int level) {
  return level < first_up_level && level % 4 == 0;
}

// The level that this one is made from.
int source_of(int level) {
  if (level >= first_up_level) return 0;
  return is_base(level) ? level - 4 : level - (level % 4);
}

int even(double side) {
  return static_cast<int>(std::floor((side / 2) + 1e-3)) * 2;
}

// Calls `use` with each level that the key names, and the numbers after it.
template <typename Use>
void read_levels(const Settings& settings, const char* key, int end, const Use& use) {
  for (const auto& [name, words] : settings.pairs(key)) {
    try {
      const int level = to_integer(name).value_or(-1);
      if (level < 0 || level >= end || is_base(level)) {
        throw ConfigError("only levels from 1 to {} that lie between the bases 0, 4, 8, 12, 16 and 20 take one",
                          end - 1);
      }
      std::vector<float> numbers;
      for (const auto& word : words) {
        const double number = to_number(word).value_or(-1);
        if (number < 0 || number > largest_side)
          throw ConfigError("'{}' is not a number from 0 to {}", word, largest_side);
        numbers.push_back(static_cast<float>(number));
      }
      use(level, numbers);
    } catch (const ConfigError& error) {
      throw ConfigError("{}: {}: level {}: {}", settings.origin(key), key, name, error.what());
    }
  }
}

}  // namespace

const Keys& pyramid_keys() {
  static const Keys keys{
      {"factors", Kind::pairs, "",
       "For levels between the bases, such as 1=32: the base is scaled by 64 / (64 + factor)"},
      {"regions", Kind::pairs, "", "What a level shows of its base, such as 5=0 0 480 270: left, top, right, bottom"},
  };
  return keys;
}

PyramidPlan::PyramidPlan(const Settings& settings) {
  read_levels(settings, "factors", first_up_level, [&](int level, const std::vector<float>& numbers) {
    if (numbers.size() != 1 || numbers[0] < 1 || numbers[0] >= unit || numbers[0] != std::floor(numbers[0])) {
      throw ConfigError("a factor is one whole number from 1 to {}", unit - 1);
    }
    factors_[level] = static_cast<int>(numbers[0]);
  });
  read_levels(settings, "regions", level_count, [&](int level, const std::vector<float>& numbers) {
    const auto regions = to_regions(numbers);
    if (regions.size() != 1) throw ConfigError("it takes one region");
    regions_[level] = regions[0];
  });
}

LevelShape PyramidPlan::shape(const FrameGeometry& frame, int level) const {
  if (level < 0 || level >= level_count)
    throw ConfigError("there is no level {}; they run from 0 to {}", level, level_count - 1);
  if (level == 0) return {frame};
  auto [geometry, to_frame] = shape(frame, source_of(level));
  if (is_base(level)) {
    geometry.stored = halved(geometry.stored);
    return {geometry, Affine::scale(2, 2).then(to_frame)};
  }
  Box region = Box::of(geometry.stored);
  if (regions_.contains(level)) {
    const Box upright = region_in(regions_.at(level), geometry.upright());
    region = region.intersection(geometry.stored_to_upright().inverse()(upright));
  }
  const int factor = factors_.contains(level) ? factors_.at(level) : usual_factors[level % 4];
  const double step = (level >= first_up_level ? up_divisors[level - first_up_level] : unit + factor) / double{unit};
  geometry.stored = {even(even(region.width()) / step), even(even(region.height()) / step)};
  return {geometry, Affine::scale(step, step).then(Affine::shift(even(region.left), even(region.top))).then(to_frame)};
}

Pyramid::Pyramid(Image frame, PyramidPlan plan, std::int64_t frame_id, Seconds time)
    : frame_(std::move(frame)), plan_(std::move(plan)), frame_id_(frame_id), time_(time) {}

Image Pyramid::level(int level) const {
  if (level == 0) return frame_;
  const LevelShape wanted = shape(level);
  if (wanted.empty()) {
    throw Error("level {} of a {}x{} frame has no pixels", level, geometry().stored.width, geometry().stored.height);
  }
  auto& [mutex, image] = slots_[level];
  const std::scoped_lock lock(mutex);
  if (!image) image = make(level, wanted);
  return *image;
}

Image Pyramid::make(int level, const LevelShape& wanted) const {
  const Image source = this->level(source_of(level));
  if (is_base(level)) return halve(source);
  const Size size = wanted.geometry.stored;
  return scale(source, wanted.to_frame.then(shape(source_of(level)).to_frame.inverse())(Box::of(size)), size);
}

}  // namespace fovea
