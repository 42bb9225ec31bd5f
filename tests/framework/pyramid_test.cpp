#include "framework/image/pyramid.hpp"

#include <hwy/targets.h>

#include <future>
#include <random>

#include "framework/image/resize.hpp"
#include "framework/image/sample.hpp"
#include "tests/support/common.hpp"
#include "tests/support/pictures.hpp"

namespace fovea {
namespace {

using testing::FieldsAre;

TEST(Pyramid, HasTheSizesOfTheHardware) {
  const PyramidPlan plan = plan_with({{"factors", "1=32,5=8"}, {"regions", "24=101,101,201,151, 6=0.5 0 1 1"}});
  const auto size = [&](int level) { return plan.shape({{1920, 1080}}, level).geometry.stored; };
  EXPECT_THAT(size(1), FieldsAre(1280, 720));
  EXPECT_THAT(size(4), FieldsAre(960, 540));
  EXPECT_THAT(size(5), FieldsAre(852, 480));
  EXPECT_THAT(size(6), FieldsAre(340, 384));
  EXPECT_THAT(size(12), FieldsAre(240, 134));
  EXPECT_THAT(size(20), FieldsAre(60, 32));
  EXPECT_THAT(size(24), FieldsAre(128, 64));
  EXPECT_THAT(size(29), FieldsAre(7680, 4320));
  EXPECT_THAT(plan.shape({{1920, 1080}}, 24).to_frame(Box::of(size(24))), is_near({100, 100, 200, 150}, 1e-3));
}

TEST(Pyramid, RefusesWhatALevelCannotHave) {
  EXPECT_THAT([] { plan_with({{"factors", "4=8"}}); }, refuses("level 4: only levels from 1 to 23"));
  EXPECT_THAT([] { plan_with({{"factors", "1=64"}}); }, refuses("from 1 to 63"));
  EXPECT_THAT([] { plan_with({{"regions", "1=10 10 5 20"}}); }, refuses("is empty"));
  EXPECT_THAT([] { plan_with({{"regions", "10 10 20 20"}}); }, refuses("name=values"));
  const Pyramid tiny(marked({20, 20}, {}));
  EXPECT_THAT([&] { return tiny.level(20); }, refuses("level 20 of a 20x20 frame has no pixels"));
  EXPECT_THAT([&] { return tiny.level(30); }, refuses("no level 30"));
}

void expect_means(const Image& whole) {
  const Image half = halve(whole);
  ASSERT_EQ(is_i420(half), is_i420(whole));
  for (int c = 0; c < 3; ++c) {
    const int shift = c > 0 ? 1 : 0;
    for (int y = 0; y < half.geometry.stored.height >> shift; ++y) {
      for (int x = 0; x < half.geometry.stored.width >> shift; ++x) {
        const auto pair = [&](int row) {
          return sample_of(whole, c, 2 * x, row) + sample_of(whole, c, (2 * x) + 1, row);
        };
        ASSERT_EQ(sample_of(half, c, x, y), (pair(2 * y) + pair((2 * y) + 1) + 2) / 4) << c << ' ' << x << ',' << y;
      }
    }
  }
}

TEST(Pyramid, HalvesByTheMeanOnEveryInstructionSet) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
    for (int round = 0; round < 20; ++round) {
      const Size size{4 + static_cast<int>(random() % 400), 4 + static_cast<int>(random() % 9)};
      std::vector<char> bytes(nv12_bytes(size));  // none to spare, so that a sanitizer sees any read beyond them
      for (char& value : bytes) value = static_cast<char>(random());
      const Image nv12 = nv12_image({bytes.data(), bytes.size()}, size, bt709);
      expect_means(nv12);
      const auto* u = nv12.components[1].plane;
      const std::ptrdiff_t pitch = (size.width + 1) / 2;
      expect_means(i420_image({nv12.components[0].plane, u, u + (pitch * ((size.height + 1) / 2))}, size, size.width,
                              pitch, bt709));
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Pyramid, FiltersLargeReductions) {
  // Sampling without a filter would give the black between the lines, or a line.
  const Image lines =
      painted({768, 512}, [](int x, int) { return x % 4 == 0 ? std::array{240, 240, 240} : std::array{0, 0, 0}; });
  const Pyramid pyramid(lines);
  for (const Image& small : {pyramid.level(12), pyramid.level(14), resize(lines, {48, 500}), resize(lines, {37, 23})}) {
    for (int x = 1; x < small.geometry.stored.width - 1; ++x) ASSERT_NEAR(sample_of(small, 0, x, 3), 60, 8);
  }
}

TEST(Pyramid, KeepsColoursOnEveryLevel) {
  const Pyramid pyramid(painted({130, 99}, [](int, int) { return std::array{30, 200, 90}; }));
  for (int level = 0; level < level_count; ++level) {
    if (pyramid.shape(level).empty()) continue;
    const Image image = pyramid.level(level);
    EXPECT_EQ(is_nv12(image), level > 0);
    std::array<float, 3> rgb{};
    sample(image, fit_view(image.geometry, {1, 1}, Fit::stretch, Align::center), {},
           dense_tensor("", ElementType::f32, {1, 3, 1, 1}, rgb.data()));
    EXPECT_THAT(rgb, testing::Pointwise(testing::FloatNear(1.5), {90, 200, 30})) << level;
  }
}

TEST(Pyramid, MakesALevelOnceAndUsesItsMemoryAgain) {
  const std::string bytes(nv12_bytes({640, 360}), 'x');
  const Image frame = nv12_image(bytes, {640, 360}, bt601);
  const auto pixels = [](const Pyramid& pyramid, int level) { return pyramid.level(level).components[0].plane; };
  const std::uint8_t* first = nullptr;
  {
    const Pyramid pyramid(frame, {}, 7, Seconds(0.28));
    EXPECT_EQ(pyramid.frame_id(), 7);
    EXPECT_EQ(pixels(pyramid, 0), frame.components[0].plane);
    auto other = std::async(std::launch::async, pixels, std::cref(pyramid), 9);
    first = pixels(pyramid, 9);
    EXPECT_EQ(other.get(), first);
  }
  EXPECT_EQ(pixels(Pyramid(frame), 9), first);
}

TEST(Image, CropsWithoutACopy) {
  const Image whole = resize(marked({64, 48}, {{20, 10, 8, 6}}), {64, 48});
  const Image part = crop(whole, {20, 10, 9, 7});
  EXPECT_EQ(part.components[0].plane, whole.components[0].plane + (10 * whole.components[0].row_stride) + 20);
  EXPECT_THAT((std::array{sample_of(part, 0, 7, 5), sample_of(part, 0, 8, 6), sample_of(part, 2, 0, 0)}),
              testing::ElementsAre(76, 0, 255));
  EXPECT_THAT([&] { crop(whole, {21, 10, 8, 6}); }, refuses("even numbers"));
  EXPECT_THAT([&] { crop(whole, {60, 10, 8, 6}); }, refuses("not inside the 64x48"));
  EXPECT_THAT([&] { resize(whole, {0, 6}); }, refuses("no pixels"));
  EXPECT_THAT([] { resize({}, {8, 8}); }, refuses("no pixels"));
  EXPECT_THAT([] { nv12_image(nullptr, nullptr, {64, 48}, 32, bt601); }, refuses("pitch of 32"));
  EXPECT_THAT([] { nv12_image("short", {64, 48}, bt601); }, refuses("has 4608 bytes, not 5"));
}

TEST(UprightBgr, ColoursEachBlockAsSamplingColoursItAlone) {
  constexpr Size size{70, 4};  // not a whole number of vectors
  std::string bytes(nv12_bytes(size), 0);
  std::ranges::generate(bytes, std::minstd_rand(3));  // NOLINT(bugprone-random-generator-seed): the same on every run
  const auto* y = reinterpret_cast<const std::uint8_t*>(bytes.data());
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const Colour& colour : {bt601, bt709, full_bt601}) {
      for (const Image& image :
           {nv12_image(bytes, size, colour), i420_image({y, y + 280, y + 350}, size, 70, 35, colour)}) {
        const Image whole = upright_bgr(image, size);
        for (int i = 0; i < size.width * size.height; ++i) {
          const auto [row, column] = std::div(i, size.width);
          const Image block = upright_bgr(crop(image, {column & ~1, row & ~1, 2, 2}), {2, 2});
          for (int c = 0; c < 3; ++c)
            ASSERT_NEAR(sample_of(whole, c, column, row), sample_of(block, c, column % 2, row % 2), 1) << i;
        }
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace fovea
