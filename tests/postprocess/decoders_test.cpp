#include <cmath>
#include <deque>
#include <numeric>
#include <random>

#include "postprocess/families.hpp"
#include "postprocess/parts/nms.hpp"
#include "tests/support/common.hpp"

namespace fovea {
namespace {

using testing::ElementsAre;
using testing::FloatNear;

auto is_object(const Box& box, float score, int class_id) {
  return testing::FieldsAre(is_near(box, 0.01), FloatNear(score, 1e-3), class_id, "");
}

Recipe recipe_with(const std::map<std::string, std::string>& entries) {
  Settings settings(recipe_keys());
  for (const auto& [key, text] : entries) settings.set(key, text, "test");
  return Recipe(settings);
}

// Outputs for a 64x32 input, filled with a very low logit.
template <typename T = float>
class Heads {
 public:
  std::vector<T>& add(const std::string& name, const Shape& shape) {
    auto& values = memory_.emplace_back(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies()), T{-100});
    outputs.tensors.push_back(
        dense_tensor(name, sizeof(T) == 1 ? ElementType::i8 : ElementType::f32, shape, values.data()));
    return values;
  }

  // Sets fields of the bottom right cell of a channels-first grid.
  static void set_last_cell(std::vector<T>& grid, size_t cells, const std::map<size_t, T>& fields) {
    for (const auto& [field, value] : fields) grid[((field + 1) * cells) - 1] = value;
  }

  Outputs outputs{.input = {64, 32}};

 private:
  std::deque<std::vector<T>> memory_;
};

TEST(Yolox, FindsSplitHeadsByNameWhenShapesCannotTell) {
  Heads heads;
  heads.add("cls16", {1, 1, 2, 4}).back() = 0;
  Heads<>::set_last_cell(heads.add("reg16", {1, 4, 2, 4}), 8, {{0, 0.5}, {1, 0.25}, {2, 0}, {3, std::log(0.5)}});
  heads.add("obj16", {1, 1, 2, 4}).back() = 20;
  const auto recipe = recipe_with({{"activation", "sigmoid"}});
  EXPECT_THAT(yolox_family().decode(heads.outputs, recipe, 0.4), ElementsAre(is_object({48, 16, 64, 24}, 0.5, 0)));
  EXPECT_THAT(yolox_family().decode(heads.outputs, recipe, 0.51), testing::IsEmpty());
  heads.outputs.tensors[2].name = "x";
  EXPECT_THAT([&] { return yolox_family().count_classes(heads.outputs, recipe); }, refuses("objectness"));
}

TEST(Yolov5, ReadsQuantisedHeadsLikeFloatOnes) {
  Heads<std::int8_t> heads;
  Heads<std::int8_t>::set_last_cell(heads.add("", {1, 14, 1, 2}), 2,
                                    {{7, 10}, {8, 10}, {9, 10}, {10, 10}, {11, 100}, {13, 10}});
  heads.outputs.tensors[0].quantisation = {{0.25}, {10}};
  EXPECT_THAT(
      yolov5_family().decode(heads.outputs, recipe_with({{"activation", "sigmoid"}, {"anchors", "1,1,20,10"}}), 0.4),
      ElementsAre(is_object({38, 11, 58, 21}, 0.5, 1)));
  EXPECT_THAT([&] { return yolov5_family().count_classes(heads.outputs, recipe_with({{"anchors", "1,1,2,2,3"}})); },
              refuses("need 4 numbers"));
}

TEST(Yolov8, TakesTheMeanOfEachDistribution) {
  Heads heads;
  Heads<>::set_last_cell(heads.add("a", {1, 64, 4, 8}), 32, {{1, 5}, {2, 5}, {16 + 2, 0}, {32, 0}, {48 + 15, 0}});
  Heads<>::set_last_cell(heads.add("b", {1, 3, 4, 8}), 32, {{2, 0.75}});
  heads.add("sum", {1, 1, 4, 8});
  EXPECT_THAT(yolov8_family().decode(heads.outputs, recipe_with({}), 0.4),
              ElementsAre(is_object({48, 12, 60, 148}, 0.75, 2)));
}

TEST(Detr, ReadsSoftmaxAndSigmoidLogits) {
  Heads heads;
  std::ranges::fill(heads.add("pred_boxes", {1, 2, 4}), 0.5);
  std::ranges::copy(std::array{0.0F, std::log(8.0F), 0.0F, -9.0F, -9.0F, 9.0F}, heads.add("logits", {1, 2, 3}).begin());
  const Box middle{16, 8, 48, 24};
  EXPECT_THAT(detr_family().decode(heads.outputs, recipe_with({{"activation", "softmax"}}), 0.6),
              ElementsAre(is_object(middle, 0.8, 1)));
  EXPECT_THAT(detr_family().decode(heads.outputs, recipe_with({{"activation", "sigmoid"}}), 0.6),
              ElementsAre(is_object(middle, 8.0 / 9, 1), is_object(middle, 1, 2)));
}

TEST(Decoders, LetNothingThatIsNotFiniteThrough) {
  const std::vector<std::pair<const Family*, std::vector<Shape>>> layouts{
      {&yolox_family(), {{1, 42, 7}}},       {&yolox_family(), {{1, 7, 4, 8}}},
      {&yolov5_family(), {{1, 126, 7}}},     {&yolov5_family(), {{1, 3, 4, 8, 7}}},
      {&yolov8_family(), {{1, 6, 42}}},      {&yolov8_family(), {{1, 6 + 60, 4, 8}}},
      {&end_to_end_family(), {{1, 300, 6}}}, {&detr_family(), {{1, 50, 4}, {1, 50, 3}}}};
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  const auto recipe = recipe_with({{"anchors", "1,2,3,4,5,6"}, {"activation", "sigmoid"}, {"boxes", "offsets"}});
  for (const auto& [family, shapes] : layouts) {
    Heads heads;
    for (const auto& shape : shapes) {
      const std::array odd{NAN, INFINITY, -INFINITY, 3e38F};
      for (auto& value : heads.add("", shape))
        value = random() % 30 == 0 ? odd[random() % 4] : static_cast<float>(random() % 40) / 20;
    }
    const auto objects = family->decode(heads.outputs, recipe, 0);
    EXPECT_FALSE(objects.empty()) << family->name();
    for (const auto& object : objects)
      EXPECT_TRUE(std::isfinite(object.score) && object.box.has_area() && object.class_id >= 0);
  }
}

TEST(Nms, SuppressesWithinAClassOnly) {
  const std::vector<Object> objects{
      {{0, 0, 10, 10}, 0.5, 0}, {{1, 0, 11, 10}, 0.9, 0}, {{0, 0, 10, 10}, 0.6, 1}, {{8, 0, 18, 10}, 0.4, 0}};
  const auto scored = [](float score) { return testing::Field(&Object::score, score); };
  EXPECT_THAT(suppress(objects, 0.45, 10), ElementsAre(scored(0.9), scored(0.6), scored(0.4)));
  EXPECT_THAT(suppress(objects, 1, 3), ElementsAre(scored(0.9), scored(0.6), scored(0.5)));
}

}  // namespace
}  // namespace fovea
