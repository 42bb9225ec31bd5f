#include "framework/tensor/table.hpp"

#include <cmath>
#include <random>

#include "tests/support/common.hpp"

namespace fovea {
namespace {

using testing::ElementsAre;

TEST(Table, ReadsPaddedTensorsWithAScaleForEachChannel) {
  std::vector<std::int8_t> stored{1, 2, 0, 0, 3, 4, 0, 0, 10, 20, 0, 0, 30, -40, 0, 0};
  auto tensor = dense_tensor("", ElementType::i8, {1, 2, 2, 4}, stored.data());
  tensor.shape[3] = 2;
  tensor.quantisation = {{2, 0.5}, {1, 0}, 1};
  const Table table(tensor, 1);
  EXPECT_EQ(table.at(2, 0), 4);
  EXPECT_EQ(table.slice(1, 1).at(3, 0), -20);
  EXPECT_THAT(table.best(2), testing::Pair(1, 15));
  EXPECT_THAT(table.cells_reaching(6), ElementsAre(1, 2, 3));
}

template <typename T>
void expect_cells_of_reals(ElementType type) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  std::vector<T> stored(size_t{37} * 5 * 19);
  for (T& value : stored) value = static_cast<T>(random());
  for (const auto& order : {std::vector{0, 1, 2, 3}, {0, 3, 1, 2}}) {
    Tensor tensor = dense_tensor("", type, {1, 37, 5, 19}, stored.data()).transposed(order);
    tensor.quantisation.axis = 1;
    for (int field = 0; field < tensor.shape[1]; ++field) {
      tensor.quantisation.scale.push_back(0.013F + (0.0001F * static_cast<float>(field)));
      tensor.quantisation.zero.push_back(field % 5);
    }
    const Table table = Table(tensor, 1).after(1);
    const auto highest = [&](int cell) {
      float value = -INFINITY;
      for (int field = 0; field < table.fields(); ++field) value = std::max(value, table.at(cell, field));
      return value;
    };
    for (const float threshold : {highest(3), highest(40), highest(77), -INFINITY, INFINITY}) {
      std::vector<int> expected;
      for (int cell = 0; cell < table.cells(); ++cell) {
        if (highest(cell) >= threshold) expected.push_back(cell);
      }
      EXPECT_EQ(table.cells_reaching(threshold), expected);
    }
  }
}

TEST(Table, FindsTheCellsOfScaledIntegersExactly) {
  expect_cells_of_reals<std::int8_t>(ElementType::i8);
  expect_cells_of_reals<std::uint8_t>(ElementType::u8);
  expect_cells_of_reals<std::int16_t>(ElementType::i16);
  expect_cells_of_reals<std::int32_t>(ElementType::i32);
}

TEST(Table, ReadsHalfFloats) {
  std::vector<std::uint16_t> stored{0x3c00, 0xc100};
  const auto tensor = dense_tensor("", ElementType::f16, {1, 1, 2}, stored.data());
  EXPECT_EQ(Table(tensor, 2).at(0, 0), 1);
  EXPECT_EQ(Table(tensor, 2).at(0, 1), -2.5);
}

TEST(Table, FindsTheSameCellsInEveryOrderOfAxes) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  std::vector<float> values(size_t{37} * 5 * 19);
  for (auto& value : values) value = random() % 50 == 0 ? NAN : static_cast<float>(random() % 1000);
  for (const auto& order : {std::vector{0, 1, 2, 3}, {0, 3, 1, 2}, {0, 2, 3, 1}}) {
    const auto tensor = dense_tensor("", ElementType::f32, {1, 37, 5, 19}, values.data()).transposed(order);
    const Table table(tensor, 1);
    std::vector<int> expected;
    for (int cell = 0; cell < table.cells(); ++cell) {
      if (table.best(cell).second >= 985) expected.push_back(cell);
    }
    EXPECT_FALSE(expected.empty());
    EXPECT_EQ(table.cells_reaching(985), expected);
  }
}

}  // namespace
}  // namespace fovea
