#include "framework/model/input_shape.hpp"

#include <set>

#include "framework/image/view.hpp"
#include "tests/support/common.hpp"

namespace fovea {
namespace {

TEST(InputShape, FollowsTheVideo) {
  EXPECT_EQ(trimmed_shape(16.0 / 9, {416, 416}, 32), (Size{416, 256}));
  EXPECT_EQ(trimmed_shape(9.0 / 16, {640, 640}, 32), (Size{384, 640}));
  EXPECT_EQ(trimmed_shape(4.0 / 3, {640, 640}, 64), (Size{640, 512}));
  EXPECT_EQ(proportional_shape(640.0 / 272, 640, 640), (Size{640, 288}));
  EXPECT_EQ(proportional_shape(0.75, 1333, 800), (Size{800, 1056}));
}

TEST(InputShape, IsOneOfAHandfulAndNeverShrinksThePicture) {
  std::set<Size> shapes;
  for (int step = -300; step <= 300; ++step) {
    const double aspect = std::exp(step / 100.0);
    const Size shape = trimmed_shape(aspect, {640, 640}, 32);
    EXPECT_EQ(fit_inside(aspect, shape), fit_inside(aspect, {640, 640})) << aspect;
    shapes.insert(shape);
  }
  EXPECT_EQ(shapes.size(), 7);
}

}  // namespace
}  // namespace fovea
