#include <cmath>
#include <random>

#include "framework/accuracy/masks.hpp"
#include "framework/result/result.hpp"
#include "tests/support/common.hpp"

namespace fovea {
namespace {

std::vector<std::uint8_t> pixels_of(const Rle& rle) {
  std::vector<std::uint8_t> pixels(static_cast<size_t>(rle.size.width) * rle.size.height);
  size_t index = 0;
  for (size_t run = 0; run < rle.runs.size(); ++run) {
    for (std::uint32_t i = 0; i < rle.runs[run]; ++i, ++index) {
      pixels.at((index % rle.size.height * rle.size.width) + (index / rle.size.height)) = run % 2;
    }
  }
  EXPECT_EQ(index, pixels.size());
  return pixels;
}

float interpolated(const Mask& mask, float x, float y) {
  const auto at = [&](float column, float row) {
    const auto index = [](float position, int count) { return std::clamp(static_cast<int>(position), 0, count - 1); };
    return (*mask.cells)[(index(row, mask.size.height) * mask.size.width) + index(column, mask.size.width)];
  };
  const float left = std::floor(x - 0.5F);
  const float top = std::floor(y - 0.5F);
  const auto along = [&](float row) { return std::lerp(at(left, row), at(left + 1, row), x - 0.5F - left); };
  return std::lerp(along(top), along(top + 1), y - 0.5F - top);
}

TEST(Masks, AreDrawnAsEachPixelWouldBeInEveryOrientation) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  std::vector<float> values(size_t{13} * 9);
  std::vector<std::uint8_t> classes(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = std::normal_distribution<float>()(random);
    classes[i] = random() % 3;
  }
  for (int turn = 0; turn < 16; ++turn) {
    const FrameGeometry frame{{61, 47}, {turn % 4, turn / 4 % 2 == 1}};
    const Size size = frame.upright();
    const Affine placed =
        (turn < 8 ? Affine::scale(4.3, 5.7) : Affine::scale(0.7, 0.9)).then(Affine::shift(3.13, -1.27));
    Mask mask{{13, 9}, std::make_shared<const std::vector<float>>(values), placed, {4.2F, 1.7F, 55.1F, 60}};
    ClassMap map{{mask.size, std::make_shared<const std::vector<std::uint8_t>>(classes), placed, mask.bounds}};
    mask.move(frame.stored_to_upright(), {0, 0, size.width, size.height});
    map.move(frame.stored_to_upright(), {0, 0, size.width, size.height});

    std::vector<std::uint8_t> inside;
    std::vector<std::uint8_t> nearest;
    for (int pixel = 0; pixel < size.width * size.height; ++pixel) {
      const auto [row, column] = std::div(pixel, size.width);
      const auto [x, y] = Affine::shift(0.5, 0.5).point(static_cast<float>(column), static_cast<float>(row));
      const auto [u, v] = mask.to_frame.inverse().point(x, y);
      const bool covered =
          x > mask.bounds.left && x < mask.bounds.right && y > mask.bounds.top && y < mask.bounds.bottom;
      inside.push_back(covered && interpolated(mask, u, v) > 0 ? 1 : 0);
      const int cell = (std::clamp(static_cast<int>(v), 0, 8) * 13) + std::clamp(static_cast<int>(u), 0, 12);
      nearest.push_back(covered ? classes[cell] : no_class);
    }
    EXPECT_EQ(draw_pixels(mask, size), inside) << turn;
    EXPECT_EQ(pixels_of(draw_runs(mask, size)), inside) << turn;
    EXPECT_EQ(draw_pixels(map, size), nearest) << turn;
    std::vector<std::uint8_t> painted(nearest.size(), no_class);
    for (const auto& [id, region] : draw_regions(map, size)) {
      std::ranges::transform(pixels_of(region), painted, painted.begin(),
                             [mark = id](int in, int old) { return in != 0 ? mark : old; });
    }
    EXPECT_EQ(painted, nearest) << turn;
  }
}

TEST(Rle, ReadsBackWhatItWrites) {
  const Rle rle{{1000, 1000}, {0, 15, 16, 1, 100'000, 44, 3, 899'921}};
  auto text = rle_json(rle);
  text = text.substr(text.rfind(":\"") + 2);
  text.resize(text.size() - 2);
  EXPECT_EQ(parse_runs(text), rle.runs);
  EXPECT_THAT(parse_runs("oooooooooooooooooooo0"), testing::IsEmpty());
}

TEST(Polygons, CoverTheirUnion) {
  const Rle both = accuracy::draw_polygons({{1, 1, 5, 1, 5, 4, 1, 4}, {3, 2, 9, 2, 9, 9, 3, 9}}, {8, 6});
  EXPECT_EQ(both.area(), 12 + 20 - 4);
  EXPECT_EQ(accuracy::common_area(both, accuracy::draw_polygons({{0, 0, 8, 0, 8, 2, 0, 2}}, {8, 6})), 4);
  EXPECT_THAT([] { accuracy::draw_polygons({{0, 0, 1e9, 0, 1, 1}}, {8, 6}); }, refuses("far outside"));
}

}  // namespace
}  // namespace fovea
