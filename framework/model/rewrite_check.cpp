#include "framework/model/rewrite_check.hpp"

#include <algorithm>
#include <cmath>

#include <limits>
#include <numeric>
#include "framework/model/feed.hpp"
#include "framework/model/input_shape.hpp"
#include "framework/support/error.hpp"

namespace fovea {
namespace {

constexpr size_t compared_boxes = 400;
constexpr size_t compared_details = 5;
// Two classes may tie, and rounding then picks between them.
constexpr double least_agreement = 0.98;

// Patches and waves, so that every layer sees both edges and gradients.
std::vector<std::uint8_t> test_pixels(Size size) {
  std::vector<std::uint8_t> pixels;
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      for (int c = 0; c < 3; ++c) {
        const int patch = ((x / 53 * 97) + (y / 71 * 61) + (c * 43)) * 37 % 160;
        pixels.push_back(static_cast<std::uint8_t>(patch + 47 + (47 * std::sin((x * (c + 1) * 0.05) + (y * 0.11)))));
      }
    }
  }
  return pixels;
}

struct Decoded {
  std::vector<Object> all;       // however weak, as boxes only
  std::vector<Object> detailed;  // the best, with points and masks
};

Decoded decode_test_picture(const ModelFile& file, const Family& family, const Variant& variant, size_t detailed) {
  Plan plan = variant.plan;
  plan.full_precision = true;
  const auto network = file.network(plan, ModelFile::Caching::off);
  const auto request = network->create_request();
  const auto pixels = test_pixels(plan.input);
  const Image image = bgr_image(pixels.data(), plan.input, std::ptrdiff_t{3} * plan.input.width);
  feed(image, fit_view(image.geometry, plan.input, Fit::stretch, Align::center), variant.recipe, *request);
  const Outputs outputs{request->run(1, {}), plan.input};
  const auto best = [&](size_t count, bool boxes_only) {
    const Filter filter{.threshold = 0, .iou = 1, .max_objects = count, .boxes_only = boxes_only};
    return family.decode(outputs, variant.recipe, filter).objects;
  };
  return {best(std::numeric_limits<size_t>::max(), true), best(detailed, false)};
}

bool masks_agree(const Object& a, const Object& b, Size input) {
  if (!a.mask || !b.mask) return !a.mask && !b.mask;
  const auto first = draw_pixels(*a.mask, input);
  const auto second = draw_pixels(*b.mask, input);
  const auto differing =
      std::inner_product(first.begin(), first.end(), second.begin(), 0, std::plus(), std::not_equal_to());
  return static_cast<float>(differing) <= 0.1F * a.box.area();
}

// A quantised graph rounds its own box arithmetic, which the decoder does in float.
bool agree(const Object& a, const Object& b, Size input) {
  if (a.class_id != b.class_id || std::abs(a.score - b.score) > (0.02F * a.score) + 1e-6F) return false;
  const float slack = 1 + (0.03F * std::max(a.box.width(), a.box.height()));
  const auto near = [&](float first, float second) { return std::abs(first - second) <= slack; };
  const auto same_point = [&](const Keypoint& p, const Keypoint& q) { return near(p.x, q.x) && near(p.y, q.y); };
  return near(a.box.left, b.box.left) && near(a.box.top, b.box.top) && near(a.box.right, b.box.right) &&
         near(a.box.bottom, b.box.bottom) && std::ranges::equal(a.points, b.points, same_point) &&
         masks_agree(a, b, input);
}

void compare(const std::vector<Object>& expected, const std::vector<Object>& found, Size input) {
  double compared = 0;
  double matched = 0;
  for (size_t i = 0; i < expected.size(); i += 1 + (expected.size() / compared_boxes)) {
    ++compared;
    if (std::ranges::any_of(found, [&](const Object& other) { return agree(expected[i], other, input); })) ++matched;
  }
  if (compared == 0 || matched < least_agreement * compared) {
    throw Error("only {} of {} test boxes were the same after the rewrite", matched, compared);
  }
}

}  // namespace

Verdict check_rewrite(const ModelFile& file, const Family& family, const Variant& original, const Variant& rewritten) {
  const auto expected = decode_test_picture(file, family, original, compared_details);
  Verdict verdict;
  try {
    const auto found = decode_test_picture(file, family, rewritten, compared_boxes);
    compare(expected.all, found.all, original.plan.input);
    const auto has_details = [](const Object& object) { return object.mask || !object.points.empty(); };
    if (std::ranges::any_of(expected.detailed, has_details)) {
      compare(expected.detailed, found.detailed, original.plan.input);
    }
    verdict.rewrite = true;
    Plan other = rewritten.plan;
    other.input = {other.input.width + (2 * size_step), other.input.height + (4 * size_step)};
    verdict.resize = family.count_classes(file.describe(other), rewritten.recipe).has_value();
  } catch (const Error& error) {
    verdict.reason = verdict.rewrite ? "its size is baked into the graph" : error.what();
  }
  return verdict;
}

}  // namespace fovea
