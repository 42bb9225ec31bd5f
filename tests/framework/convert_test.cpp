#include "framework/tensor/convert.hpp"

#include <cmath>
#include <numeric>

#include "framework/image/sample.hpp"
#include "framework/tensor/half.hpp"
#include "tests/support/common.hpp"
#include "tests/support/pictures.hpp"

namespace fovea {
namespace {

using testing::ElementsAre;

TEST(Convert, RoundsHalfToEvenAndSaturates) {
  std::vector<float> real{0.125, 0.375, -0.625, 100, -100, NAN};
  std::vector<std::int8_t> stored(6);
  const Tensor dense = dense_tensor("", ElementType::f32, {6}, real.data());
  Tensor shifted = dense_tensor("", ElementType::i8, {6}, stored.data());
  shifted.quantisation = Quantisation::by_shift({2});
  convert(dense, shifted);
  EXPECT_THAT(stored, ElementsAre(0, 2, -2, 127, -128, 0));
  convert(shifted, dense);
  EXPECT_THAT(real, ElementsAre(0, 0.5, -0.5, 31.75, -32, 0));
}

TEST(Convert, TurnsPadsAndScalesEachChannel) {
  std::vector<float> planes{1, 2, 10, 20};  // two channels of 1x2
  std::vector<std::uint8_t> stored(12, 99);
  Tensor padded =
      padded_tensor("in", ElementType::u8, {1, 1, 2, 2}, {1, 1, 3, 4}, stored.data()).with_layout(Layout::nhwc);
  padded.quantisation = {{0.5, 10}, {100, 3}, 3};
  const Tensor dense = dense_tensor("", ElementType::f32, {1, 2, 1, 2}, planes.data());
  convert(dense.with_layout(Layout::nchw), padded);
  EXPECT_THAT(stored, ElementsAre(102, 4, 99, 99, 104, 5, 99, 99, 99, 99, 99, 99));
  EXPECT_THAT(real_values(padded.in_layout(Layout::nchw)), ElementsAre(1, 2, 10, 20));
  EXPECT_THAT(padded.padded_shape(), ElementsAre(1, 1, 3, 4));
  EXPECT_THAT(padded.in_layout(Layout::nchw).padded_shape(), ElementsAre(1, 4, 1, 3));
  EXPECT_THAT(dense.padded_shape(), ElementsAre(1, 2, 1, 2));
  EXPECT_THAT([&] { convert(dense, padded); }, refuses("'in' takes 1x1x2x2, not 1x2x1x2"));
  padded.quantisation.scale.push_back(1);
  EXPECT_THAT([&] { convert(padded, padded); }, refuses("one for each index of axis 3"));
}

TEST(Convert, ChangesByteOrderAndKeepsLargeIntegers) {
  std::array<std::uint8_t, 4> big{0x7f, 0xff, 0xff, 0xfd};
  std::int64_t value = 0;
  const Tensor wire = dense_tensor("", ElementType::i32, {1}, big.data());
  const Tensor own = dense_tensor("", ElementType::i64, {}, &value);
  convert(wire, own, std::endian::big);
  EXPECT_EQ(value, 0x7ffffffd);
  value = 258;
  convert(own, wire, std::endian::native, std::endian::big);
  EXPECT_THAT(big, ElementsAre(0, 0, 1, 2));
}

TEST(Convert, KeepsEveryHalfFloatAndRoundsBetweenThemToEven) {
  for (int half = 0; half < 0x7bff; ++half) {
    const float value =
        std::ldexp(static_cast<float>(half < 1024 ? 2 * half : 1024 + (half % 1024)), (half >> 10) - 25);
    ASSERT_EQ(from_half(half), value);
    ASSERT_EQ(from_half(half + 0x8000), -value);
    ASSERT_EQ(to_half(-value), half + 0x8000);
    const float middle = (value + from_half(half + 1)) / 2;
    ASSERT_EQ(to_half(middle), half + (half % 2));
    ASSERT_EQ(to_half(std::nextafter(middle, 0.0F)), half);
    ASSERT_EQ(to_half(std::nextafter(middle, INFINITY)), half + 1);
  }
  EXPECT_EQ(from_half(to_half(65519)), 65504);
  EXPECT_EQ(from_half(to_half(-1e30F)), -INFINITY);
  EXPECT_TRUE(std::isnan(from_half(to_half(NAN))));
}

TEST(Convert, SamplesIntoQuantisedAndHalfTensors) {
  const Image image = painted({1, 1}, [](int, int) { return std::array{0, 128, 255}; });
  const View view = fit_view(image.geometry, {1, 1}, Fit::stretch, Align::center);
  std::array<std::int8_t, 3> bytes{};
  Tensor quantised = dense_tensor("", ElementType::i8, {1, 1, 1, 3}, bytes.data()).with_layout(Layout::nhwc);
  quantised.quantisation = {{1.0F / 255}, {-128}};
  sample(image, view, {.scale = 1.0F / 255}, quantised);
  EXPECT_THAT(bytes, ElementsAre(127, 0, -128));
  std::array<std::uint16_t, 3> halves{};
  const Tensor half = dense_tensor("", ElementType::f16, {1, 3, 1, 1}, halves.data());
  sample(image, view, {}, half);
  EXPECT_THAT(real_values(half), ElementsAre(255, 128, 0));
}

}  // namespace
}  // namespace fovea
