#include "framework/image/sample.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <random>

#include "framework/image/resize.hpp"
#include "tests/support/common.hpp"
#include "tests/support/pictures.hpp"

namespace fovea {
namespace {

struct Sampled {
  Sampled(const Image& image, const View& view, const PixelFormat& format = {})
      : values(size_t{3} * view.input.width * view.input.height), size(view.input) {
    sample(image, view, format,
           dense_tensor("", ElementType::f32, {1, size.height, size.width, 3}, values.data()).transposed({0, 3, 1, 2}));
  }
  [[nodiscard]] std::array<float, 3> at(int x, int y) const {
    const size_t i = size_t{3} * ((y * size.width) + x);
    return {values[i], values[i + 1], values[i + 2]};
  }

  std::vector<float> values;
  Size size;
};

View stretched(const Image& image, Size input) {
  return fit_view(image.geometry, input, Fit::stretch, Align::center);
}

auto is_pixel(std::array<float, 3> expected, float slack) {
  return testing::Pointwise(testing::FloatNear(slack), expected);
}

// The definition of sampling a pixel, with no thought for speed.
float bilinear(const Image& image, int c, double x, double y) {
  const auto [width, height] = image.geometry.stored;
  const auto& component = image.components[c];
  double sum = 0;
  for (const double row : {std::floor(y - 0.5), std::floor(y - 0.5) + 1}) {
    for (const double column : {std::floor(x - 0.5), std::floor(x - 0.5) + 1}) {
      const auto* line = component.plane + (std::clamp(static_cast<int>(row), 0, height - 1) * component.row_stride);
      const int value = line[(std::clamp(static_cast<int>(column), 0, width - 1) * component.step) + component.offset];
      sum += value * (1 - std::abs(x - 0.5 - column)) * (1 - std::abs(y - 0.5 - row));
    }
  }
  return static_cast<float>(sum);
}

void expect_definition(const Image& image, const View& view) {
  const Sampled sampled(image, view, {.pad = 7});
  for (int y = 0; y < view.input.height; ++y) {
    for (int x = 0; x < view.input.width; ++x) {
      const Rect& content = view.content;
      const bool inside =
          x >= content.x && x < content.x + content.width && y >= content.y && y < content.y + content.height;
      const Affine centre = Affine::shift(x + 0.5, y + 0.5).then(view.to_frame);
      for (int c = 0; c < 3; ++c) {
        ASSERT_NEAR(sampled.at(x, y)[c], inside ? bilinear(image, c, centre.x0, centre.y0) : 7, 0.6) << x << ',' << y;
      }
    }
  }
}

TEST(Sample, EqualsItsDefinitionOnEveryInstructionSet) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
    const auto upto = [&](int most) { return static_cast<int>(random() % (most + 1)); };
    for (int round = 0; round < 60; ++round) {
      const Size size{1 + upto(120), 1 + upto(120)};
      const int stride = (3 * size.width) + upto(9);
      // No byte to spare after the last row, so that a sanitizer sees any read beyond it.
      std::vector<std::uint8_t> pixels((stride * (size.height - 1)) + (3 * size.width));
      for (auto& value : pixels) value = upto(255);
      Image image = bgr_image(pixels.data(), size, stride);
      image.geometry = {size, {upto(3), upto(1) == 1}, 0.5 + (upto(3) * 0.5)};
      SCOPED_TRACE(fmt::format("{}, round {}", hwy::TargetName(target), round));
      expect_definition(image, fit_view(image.geometry, {1 + upto(70), 1 + upto(70)}, static_cast<Fit>(upto(2)),
                                        static_cast<Align>(upto(1))));
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Sample, FollowsMatrixAndRange) {
  const auto red = [](std::array<std::uint8_t, 3> yuv, double kr, double kb, bool full_range) {
    Image image{{{1, 1}}, {Colour::Space::yuv, kr, kb, full_range}};
    for (int c = 0; c < 3; ++c) image.components[c].plane = &yuv[c];
    return Sampled(image, stretched(image, {2, 2})).at(1, 1);
  };
  EXPECT_THAT(red({81, 90, 240}, 0.299, 0.114, false), is_pixel({255, 0, 0}, 1.5));
  EXPECT_THAT(red({63, 102, 240}, 0.2126, 0.0722, false), is_pixel({255, 0, 0}, 1.5));
  EXPECT_THAT(red({76, 85, 255}, 0.299, 0.114, true), is_pixel({255, 0, 0}, 1.5));
}

TEST(Sample, NormalisesEachChannelAndThePaddingOnce) {
  const std::array<std::uint8_t, 3> blue_green_red{10, 20, 200};
  const Image image = bgr_image(blue_green_red.data(), {1, 1}, 3);
  const Sampled sampled(image, fit_view(image.geometry, {4, 2}, Fit::letterbox, Align::top_left),
                        {ChannelOrder::bgr, 0.5, {1, 2, 4}, {2, 4, 8}, 100});
  EXPECT_THAT(sampled.at(0, 0), is_pixel({2, 2, 12}, 1e-3));
  EXPECT_THAT(sampled.at(3, 1), is_pixel({24.5, 12, 5.75}, 1e-3));
}

TEST(Sample, WritesPaddedPlanesOfBytes) {
  const std::array<std::uint8_t, 6> pixels{1, 2, 3, 4, 5, 6};
  const Image image = bgr_image(pixels.data(), {2, 1}, 6);
  std::vector<std::uint8_t> planes(12, 99);
  auto tensor = dense_tensor("", ElementType::u8, {1, 3, 1, 4}, planes.data());
  tensor.shape[3] = 2;
  sample(image, stretched(image, {2, 1}), {}, tensor);
  EXPECT_THAT(planes, testing::ElementsAre(3, 6, 99, 99, 2, 5, 99, 99, 1, 4, 99, 99));
  EXPECT_THAT([&] { sample(image, stretched(image, {3, 1}), {}, tensor); }, refuses("3x1 view"));
}

TEST(View, MapsTheLetterboxOntoTheFrame) {
  const View wide = fit_view({{1920, 1080}}, {640, 640}, Fit::letterbox, Align::center);
  EXPECT_THAT(wide.to_frame({0, 140, 640, 500}), is_near({0, 0, 1920, 1080}, 1e-3));
  const View tall = fit_view({{1080, 1920}}, {640, 640}, Fit::letterbox, Align::top_left);
  EXPECT_THAT(tall.to_frame({0, 0, 360, 640}), is_near({0, 0, 1080, 1920}, 1e-3));
  const View cropped = fit_view({{200, 100}}, {50, 50}, Fit::crop, Align::center);
  EXPECT_THAT(cropped.to_frame({0, 0, 50, 50}), is_near({50, 0, 150, 100}, 1e-3));
}

TEST(View, ShowsAFrameUprightAndWithSquarePixels) {
  const View turned = fit_view({{200, 100}, {1, false}}, {100, 200}, Fit::letterbox, Align::center);
  EXPECT_THAT(turned.to_frame({0, 0, 10, 20}), is_near({0, 90, 20, 100}, 1e-3));
  const View wide_pixels = fit_view({{100, 100}, {}, 2}, {200, 200}, Fit::letterbox, Align::top_left);
  EXPECT_THAT(wide_pixels.content, testing::FieldsAre(0, 0, 200, 100));
}

// Smooth, so that halving its chroma loses little.
Image gradients() {
  return painted({150, 90}, [](int x, int y) { return std::array{40 + x, 200 - y, 30 + (x / 2) + y}; });
}

TEST(Sample, FillsPlanesOfQuantisedBytesAsItDoesFloats) {
  const Image image = gradients();
  const View view = fit_view(image.geometry, {37, 41}, Fit::letterbox, Align::center);
  const PixelFormat format{.scale = 1.0F / 255, .mean = {0.5, 0.4, 0.3}, .pad = 114};
  Sampled floats(image, view, format);
  const Tensor exact =
      dense_tensor("", ElementType::f32, {1, 41, 37, 3}, floats.values.data()).transposed({0, 3, 1, 2});
  for (const auto& [type, zero] : {std::pair{ElementType::i8, -3}, {ElementType::u8, 120}}) {
    std::vector<std::uint8_t> bytes(size_t{3} * 41 * 48);
    Tensor planes = padded_tensor("", type, {1, 3, 41, 37}, {1, 3, 41, 48}, bytes.data());
    planes.quantisation = {{0.005F, 0.006F, 0.007F}, {zero}, 1};
    sample(image, view, format, planes);
    EXPECT_THAT(real_values(planes), testing::Pointwise(testing::FloatNear(0.0036), real_values(exact)));
    EXPECT_EQ(bytes[37], 0);
  }
}

TEST(Sample, MixesOneChannelOfGrey) {
  const Image red = marked({8, 8}, {{0, 0, 8, 8}});
  std::vector<float> grey(16);
  sample(red, stretched(red, {4, 4}), {}, dense_tensor("", ElementType::f32, {1, 1, 4, 4}, grey.data()));
  EXPECT_THAT(grey, testing::Each(testing::FloatNear(0.299 * 255, 0.01)));
}

TEST(Sample, FillsNv12AndNv21WithTheColoursThatItGivesAsRgb) {
  const Image rgb = gradients();
  for (const int turns : {0, 1}) {
    for (const Colour& colour : {rgb.colour, bt601, bt709, full_bt601}) {
      Image image = colour.space == Colour::Space::rgb ? rgb : scale(rgb, {0, 0, 150, 90}, {150, 90});
      image.colour = colour;
      image.geometry.orientation.quarter_turns = turns;
      const View view = fit_view(image.geometry, {50, 52}, Fit::letterbox, Align::center);  // with odd edges
      const Sampled expected(image, view, {.pad = 114});
      for (const Layout layout : {Layout::nv12, Layout::nv21}) {
        std::vector<std::uint8_t> bytes(size_t{78} * 64);
        const Tensor tensor =
            padded_tensor("", ElementType::u8, {1, 78, 50}, {1, 78, 64}, bytes.data()).with_layout(layout);
        sample(image, view, {.pad = 114}, tensor);
        const Image result = yuv_image(tensor);
        const Sampled found(result, stretched(result, {50, 52}));
        for (const auto& [x, y] : {std::pair{0, 0}, {49, 51}, {15, 15}, {25, 26}, {34, 37}})
          EXPECT_THAT(found.at(x, y), is_pixel(expected.at(x, y), 3)) << x << ',' << y;
        EXPECT_EQ(bytes[50], 0);
      }
    }
  }
}

}  // namespace
}  // namespace fovea
