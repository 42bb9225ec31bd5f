#include <cmath>
#include <random>

#include "framework/effort/vigil.hpp"
#include "framework/tracking/patch.hpp"
#include "tests/support/common.hpp"
#include "tests/support/pictures.hpp"

namespace fovea {
namespace {

using Step = Vigil::Step;

constexpr Size size{320, 192};

// Grey waves, with a patterned object in `object`.
Image yard(const Rect& object = {}, double light = 1, int noise = 0) {
  std::mt19937 random(noise);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  return painted(size, [&](int x, int y) {
    const int across = x - object.x;
    const int down = y - object.y;
    const bool inside = across >= 0 && across < object.width && down >= 0 && down < object.height;
    const double value =
        inside ? 190 + (25 * std::sin(across / 4.0)) + (25 * std::cos(down / 5.0)) : 90 + (30 * std::sin(x / 19.0));
    const int grey = static_cast<int>(light * value) + std::uniform_int_distribution(-noise, noise)(random);
    return std::array{grey, grey, grey};
  });
}

auto changed_cells(Changes& changes, const Image& frame) {
  return std::ranges::count(changes.compare(Pyramid(frame), 8).values, 1);
}

TEST(Changes, AreWhereAnObjectHasComeUntilItIsAccepted) {
  Changes changes;
  EXPECT_EQ(changed_cells(changes, yard()), 40 * 24);
  changes.accept_all();
  const Image frame = yard({64, 32, 32, 48});
  EXPECT_EQ(changed_cells(changes, frame), 4 * 6);
  EXPECT_TRUE(changes.map().any({64, 32, 96, 80}));
  changes.accept({64, 32, 96, 56});
  EXPECT_EQ(changed_cells(changes, frame), 4 * 3);
}

TEST(Changes, LeaveOutNoiseAndLight) {
  Changes changes;
  changed_cells(changes, yard({}, 1, 11));
  changes.accept_all();
  EXPECT_EQ(changed_cells(changes, yard({}, 1.4, 12)), 0);
  EXPECT_EQ(changed_cells(changes, yard({64, 32, 32, 48}, 0.7, 12)), 4 * 6);
}

TEST(Changes, StartAnewAtAnotherSize) {
  Changes changes;
  changed_cells(changes, yard());
  changes.accept_all();
  EXPECT_EQ(changed_cells(changes, marked({2, 2}, {})), 1);
  EXPECT_EQ(changed_cells(changes, yard()), 40 * 24);
}

TEST(Patch, FollowsItsObjectAndSaysWhenItIsGone) {
  const Box box{100, 60, 140, 120};
  const Patch patch(yard({100, 60, 40, 60}), box);
  const auto moved = patch.find(yard({106, 53, 40, 60}), box);
  EXPECT_THAT(moved.box, is_near({106, 53, 146, 113}, 1));
  EXPECT_LT(moved.misfit, 0.3);
  EXPECT_GT(patch.find(yard(), box).misfit, 0.8);
  EXPECT_GT(patch.find(yard(), {-500, 900, -460, 960}).misfit, 0.8);
}

// A camera of 25 frames a second, with a keyframe every 2 s.
class VigilOnYard : public testing::Test {
 protected:
  Step next(size_t bytes = 100) {
    watch->ask(Watch::economy);
    const Seconds time(number / 25.0);
    const bool key = number++ % 50 == 0;
    const Step step = vigil.step({.time = time, .key = key, .bytes = std::string(key ? 9000 : bytes, 0)});
    if (step == Step::decode || step == Step::decode_some) vigil.see(empty, time - lag);
    return step;
  }

  // Returns the step of frame `last`.
  Step play_to(int last) {
    while (number < last) {
      if (next() == Step::compare) vigil.differs(&empty);
    }
    return next();
  }

  std::shared_ptr<Watch> watch = std::make_shared<Watch>();
  Vigil vigil{watch};
  Image empty = yard();
  int number = 0;
  Seconds lag{};
};

TEST_F(VigilOnYard, HoldsQuietPacketsUntilOneIsLarge) {
  EXPECT_EQ(play_to(10), Step::decode);
  EXPECT_EQ(play_to(70), Step::hold);
  EXPECT_EQ(next(200), Step::hold);
  EXPECT_EQ(next(300), Step::decode_some);
  EXPECT_EQ(play_to(95), Step::hold);
}

TEST_F(VigilOnYard, StaysAwakeUntilTheDecoderHasShownWhatWokeIt) {
  ASSERT_EQ(play_to(70), Step::hold);
  lag = Seconds(1);
  EXPECT_EQ(next(300), Step::decode_some);
  EXPECT_EQ(play_to(105), Step::decode_some);
  EXPECT_EQ(play_to(115), Step::hold);
}

TEST_F(VigilOnYard, KeepsAWishOverAGapInTheStream) {
  ASSERT_EQ(play_to(70), Step::hold);
  watch->ask(Watch::pixels);
  next();
  number += 1000;
  EXPECT_EQ(next(), Step::decode);
}

TEST_F(VigilOnYard, WakesForAKeyframeThatDiffers) {
  ASSERT_EQ(play_to(100), Step::compare);
  EXPECT_FALSE(vigil.differs(&empty));
  ASSERT_EQ(play_to(150), Step::compare);
  const Image visited = yard({64, 32, 32, 48});
  EXPECT_TRUE(vigil.differs(&visited));
  EXPECT_EQ(next(), Step::decode_some);
}

TEST_F(VigilOnYard, DecodesAllWhileAnOutputWantsPixels) {
  ASSERT_EQ(play_to(70), Step::hold);
  watch->ask(Watch::pixels);
  EXPECT_EQ(next(), Step::decode);
  EXPECT_EQ(play_to(170), Step::decode);
  EXPECT_EQ(play_to(220), Step::hold);
}

}  // namespace
}  // namespace fovea
