#include "framework/backends/openvino/byte_layer.hpp"

#include <random>

#include "tests/support/common.hpp"

namespace fovea::openvino {
namespace {

struct Case {
  ByteLayer::Form form;
  std::vector<std::uint8_t> input;
  std::vector<std::int8_t> weights;

  [[nodiscard]] int sum(int filter, int row, int column) const {
    const auto& [height, width, channels, filters, side, stride, pad, zero, depthwise] = form;
    const size_t taps = weights.size() / filters;
    int total = 0;
    for (size_t tap = 0; tap < taps; ++tap) {
      const size_t y = (size_t{stride} * row) + (tap / side % side) - pad;  // wraps around above the picture
      const size_t x = (size_t{stride} * column) + (tap % side) - pad;
      if (y >= height || x >= width) continue;
      const int value = input[(((y * width) + x) * channels) + (depthwise != 0 ? filter : tap / side / side)];
      total += (value - static_cast<int>(zero)) * weights[(filter * taps) + tap];
    }
    return total;
  }
};

TEST(ByteLayer, GivesTheExactSumsOnACpuThatHasIt) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to repeat a failure
  const auto pick = [&](std::vector<std::uint32_t> choices) { return choices[random() % choices.size()]; };
  for (int round = 0; round < 40; ++round) {
    const std::uint32_t depthwise = pick({0, 0, 1});
    const std::uint32_t filters = pick({16, 32, 48, 128});
    const std::uint32_t side = depthwise != 0 ? 3 : pick({1, 3, 6});
    Case each{{pick({6, 9}), pick({6, 13}), depthwise != 0 ? filters : pick({3, 4, 10}), filters, side, pick({1, 2}),
               pick({0, side / 2}), pick({0, 7, 255}), depthwise}};
    const auto& form = each.form;
    each.input.resize(size_t{form.height} * form.width * form.channels);
    each.weights.resize(size_t{filters} * side * side * (depthwise != 0 ? 1 : form.channels));
    std::ranges::generate(each.input, std::ref(random));
    // Without VNNI, a pair of larger weights can saturate.
    std::ranges::generate(each.weights, [&] { return static_cast<std::int8_t>(random()) / (depthwise != 0 ? 1 : 2); });
    const auto packed = ByteLayer::pack(form, each.weights, std::vector(filters, 0.5F), std::vector(filters, 3.0F));
    std::span<const std::uint8_t> rest = packed;
    const ByteLayer layer(rest);
    ASSERT_TRUE(rest.empty());
    if (!ByteLayer::is_supported()) continue;

    const int width = static_cast<int>(form.after(form.width));
    const int pixels = width * static_cast<int>(form.after(form.height));
    const int first = round % pixels;
    std::vector<std::uint8_t> room;
    std::vector<float> out((pixels - first + ByteLayer::pixel_step) * filters);
    layer.convolve(layer.padded(each.input.data(), room), first, pixels - first, out.data());
    for (size_t i = 0; i < size_t{filters} * (pixels - first); ++i) {
      const int pixel = first + static_cast<int>(i / filters);
      ASSERT_EQ(out[i], (0.5 * each.sum(i % filters, pixel / width, pixel % width)) + 3) << "round " << round;
    }
  }
}

}  // namespace
}  // namespace fovea::openvino
