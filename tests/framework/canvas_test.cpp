#include "framework/draw/canvas.hpp"

#include <gtest/gtest.h>

namespace fovea {
namespace {

TEST(Canvas, GivesEachSquareTheMeanOfWhatLiesInTheFrame) {
  constexpr Size frame{20, 12};
  std::vector<std::uint8_t> bytes(nv12_bytes(frame));
  const auto at = [&](int x, int row) -> std::uint8_t& { return bytes.at((row * frame.width) + x); };
  for (int row = 0; row < 18; ++row) {
    for (int x = 0; x < frame.width; ++x) at(x, row) = (10 * x) + (2 * row);
  }
  Canvas(nv12_image(&at(0, 0), &at(0, frame.height), frame, frame.width, bt601)).flatten({-10, -2, 32, 8});
  for (int x = 0; x < frame.width; ++x) {
    const int mean = x < 6 ? 25 : (x < 14 ? 95 : 165);
    EXPECT_EQ(at(x, 0), mean + 5);
    EXPECT_EQ(at(x, 5), mean + 5);
    EXPECT_EQ(at(x, 6), (10 * x) + 12);
    EXPECT_EQ(at(x, 14), mean + 26 + (x % 2 == 0 ? -5 : 5)) << "U and V stay apart";
    EXPECT_EQ(at(x, 15), (10 * x) + 30);
  }
}

}  // namespace
}  // namespace fovea
