#include <cmath>
#include <deque>
#include <numeric>
#include <random>

#include "framework/model/recognise.hpp"
#include "postprocess/families.hpp"
#include "postprocess/parts/nms.hpp"
#include "postprocess/rpn.hpp"
#include "tests/support/common.hpp"

namespace fovea {
namespace {

using testing::ElementsAre;
using testing::FloatNear;

std::vector<Object> decode(const Family& family, const Outputs& outputs, const Recipe& recipe, float threshold) {
  return family.decode(outputs, recipe, {.threshold = threshold}).objects;
}

// Outputs for a 64x32 input, filled with a very low logit.
template <typename T = float>
class Heads {
 public:
  std::vector<T>& add(const std::string& name, const Shape& shape) {
    auto& values = memory_.emplace_back(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies()), T{-100});
    outputs.tensors.push_back(dense_tensor(
        name, std::is_same_v<T, float> ? ElementType::f32 : (sizeof(T) == 1 ? ElementType::i8 : ElementType::i32),
        shape, values.data()));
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
  EXPECT_THAT(decode(yolox_family(), heads.outputs, recipe, 0.4), ElementsAre(is_object({48, 16, 64, 24}, 0.5, 0)));
  EXPECT_THAT(decode(yolox_family(), heads.outputs, recipe, 0.51), testing::IsEmpty());
  heads.outputs.tensors[2].name = "x";
  EXPECT_THAT([&] { return yolox_family().count_classes(heads.outputs, recipe); }, refuses("objectness"));
}

TEST(Fastestdet, SquashesRawHeadsInAnyOrder) {
  Heads heads;
  Heads<>::set_last_cell(heads.add("cls_Conv", {1, 4, 2, 4}), 8, {{1, 3}, {2, 3}});
  heads.add("obj_Conv", {1, 1, 2, 4}).back() = 0;
  Heads<>::set_last_cell(heads.add("reg_Conv", {1, 4, 2, 4}), 8, {{0, 0}, {1, 0}, {2, 0}, {3, 0}});
  EXPECT_THAT(decode(fastestdet_family(), heads.outputs, recipe_with({}), 0.49),
              ElementsAre(is_object({32, 8, 64, 24}, 0.5, 1)));
  EXPECT_THAT(decode(fastestdet_family(), heads.outputs, recipe_with({}), 0.51), testing::IsEmpty());
}

TEST(Fastestdet, IsRecognisedByTheShapesOfACompiledFile) {
  const auto family_of = [](int side, const std::vector<Shape>& shapes) {
    Graph graph{.values = {{.shape = {1, 3, side, side}}}, .input_size = {side, side}, .opaque = true};
    for (const auto& shape : shapes) {
      graph.outputs.push_back({std::to_string(graph.values.size()), static_cast<int>(graph.values.size())});
      graph.values.push_back({.shape = shape});
    }
    return choose_family("compiled", graph, Settings(recipe_keys()), all_families()).name();
  };
  EXPECT_EQ(family_of(352, {{1, 85, 22, 22}}), "fastestdet");
  EXPECT_EQ(family_of(352, {{1, 1, 22, 22}, {1, 4, 22, 22}, {1, 80, 22, 22}}), "fastestdet");
  EXPECT_EQ(family_of(352, {{1, 22, 22, 18}, {1, 22, 22, 4}, {1, 22, 22, 1}}), "fastestdet");
  EXPECT_THAT([&] { return family_of(352, {{1, 18, 22, 22}}); }, refuses("cannot tell"));
  EXPECT_THAT([&] { return family_of(416, {{1, 85, 26, 26}}); }, refuses("cannot tell"));
}

TEST(Yolov5, ReadsQuantisedHeadsLikeFloatOnes) {
  Heads<std::int8_t> heads;
  Heads<std::int8_t>::set_last_cell(heads.add("", {1, 14, 1, 2}), 2,
                                    {{7, 10}, {8, 10}, {9, 10}, {10, 10}, {11, 100}, {13, 10}});
  heads.outputs.tensors[0].quantisation = {{0.25}, {10}};
  EXPECT_THAT(
      decode(yolov5_family(), heads.outputs, recipe_with({{"activation", "sigmoid"}, {"anchors", "1,1,20,10"}}), 0.4),
      ElementsAre(is_object({38, 11, 58, 21}, 0.5, 1)));
  EXPECT_THAT([&] { return yolov5_family().count_classes(heads.outputs, recipe_with({{"anchors", "1,1,2,2,3"}})); },
              refuses("has 5 numbers"));
}

TEST(Yolov8, TakesTheMeanOfEachDistribution) {
  Heads heads;
  Heads<>::set_last_cell(heads.add("a", {1, 64, 4, 8}), 32, {{1, 5}, {2, 5}, {16 + 2, 0}, {32, 0}, {48 + 15, 0}});
  Heads<>::set_last_cell(heads.add("b", {1, 3, 4, 8}), 32, {{2, 0.75}});
  heads.add("sum", {1, 1, 4, 8});
  EXPECT_THAT(decode(yolov8_family(), heads.outputs, recipe_with({}), 0.4),
              ElementsAre(is_object({48, 12, 60, 148}, 0.75, 2)));
}

TEST(Detr, ReadsSoftmaxAndSigmoidLogits) {
  Heads heads;
  std::ranges::fill(heads.add("pred_boxes", {1, 2, 4}), 0.5);
  std::ranges::copy(std::array{0.0F, std::log(8.0F), 0.0F, -9.0F, -9.0F, 9.0F}, heads.add("logits", {1, 2, 3}).begin());
  const Box middle{16, 8, 48, 24};
  EXPECT_THAT(decode(detr_family(), heads.outputs, recipe_with({{"activation", "softmax"}}), 0.6),
              ElementsAre(is_object(middle, 0.8, 1)));
  EXPECT_THAT(decode(detr_family(), heads.outputs, recipe_with({{"activation", "sigmoid"}}), 0.6),
              ElementsAre(is_object(middle, 1, 2), is_object(middle, 8.0 / 9, 1)));
}

auto is_point(float x, float y, float score) {
  return testing::FieldsAre(FloatNear(x, 1e-3), FloatNear(y, 1e-3), FloatNear(score, 1e-3));
}

TEST(HorizonRcnn, ReadsFloatRecordsWithMasksAndKeypoints) {
  std::vector<float> records{48, 9, 9, 9, 9, 9, 0, 0, 4, 4, 0.1F, 0, 8, 4, 39, 19, 0.9F, 1, 1, 1, 9, 9, 1, 0};
  std::vector<std::int32_t> masks(size_t{2} * 2 * 2 * 2, -64);
  masks[8 + 1] = masks[8 + 5] = 64;  // the second box's second class, in the left column
  std::vector<std::int32_t> points(size_t{2} * 16 * 16 * 3, -8);
  std::ranges::copy(std::array{0, 8, -16}, &points[(256 + (5 * 16) + 3) * 3L]);
  Outputs outputs{{dense_tensor("", ElementType::i32, {2, 16, 16, 3}, points.data()),
                   dense_tensor("", ElementType::f32, {1, 1, 1, 24}, records.data()),
                   dense_tensor("", ElementType::i32, {2, 2, 2, 2}, masks.data())},
                  {64, 32}};
  outputs.tensors[0].quantisation = {{1, 1.0F / 16, 1.0F / 64}, {}, 3};
  outputs.tensors[2].quantisation = {{1.0F / 8}};
  const auto recipe = recipe_with({{"keypoint_shape", "1,3"}, {"activation", "sigmoid"}});
  const auto objects = decode(horizon_rcnn_family(), outputs, recipe, 0.4);
  ASSERT_THAT(objects, ElementsAre(is_object({8, 4, 39, 19}, 0.9, 1)));
  EXPECT_THAT(objects[0].points, ElementsAre(is_point(8 + ((3 + 0.8) * 2), 4 + (5 - 0.4), 0.5)));
  EXPECT_NEAR(draw_runs(objects[0].mask.value_or(Mask{}), {64, 32}).area(), 15.5 * 15, 8);
  records[0] = 96;
  EXPECT_THAT([&] { decode(horizon_rcnn_family(), outputs, recipe, 0.4); }, refuses("claim 96 bytes"));
}

TEST(HorizonRcnn, ReadsIntegerRecords) {
  std::vector<std::int16_t> records{16, 0, 0, 0, 0, 0, 0, 0, 2, 3, 30, 20, 96 + (200 << 8) - 65536, 0, 0, 0};
  const Outputs outputs{{dense_tensor("", ElementType::u8, {1, 1, 1, 32}, records.data())}, {64, 32}};
  EXPECT_THAT(decode(horizon_rcnn_family(), outputs, recipe_with({}), 0.4),
              ElementsAre(is_object({2, 3, 30, 20}, 0.75, 200)));
}

TEST(Rpn, HandsProposalsToTheSecondSegmentInFixedPoint) {
  Heads<std::int32_t> heads;
  auto& scores = heads.add("rpn_cls_score", {1, 4, 2, 4});
  auto& offsets = heads.add("rpn_bbox_pred", {1, 8, 2, 4});
  heads.add("conv5", {1, 8, 2, 4});
  for (auto& tensor : heads.outputs.tensors) tensor.quantisation = {{1.0F / 4096}};
  std::fill_n(scores.begin(), 16, 40960);
  std::ranges::fill(offsets, 0);
  scores[16 + 1] = scores[16 + 2] = scores[24 + 5] = 40960 + 8192;  // the last is of an anchor that is too small
  scores[16 + 2] += 4096;
  offsets[2] = -2048;  // which moves that proposal by half its width, onto the other
  const auto recipe = recipe_with({{"anchors", "32,20,8,8"}, {"strides", "16"}, {"activation", "softmax"}});
  auto filter = rpn_family().usual_filter(recipe);
  filter.threshold = 0.5;
  const auto proposals = rpn_family().decode(heads.outputs, recipe, filter).objects;
  ASSERT_THAT(proposals, ElementsAre(is_object({8, 0, 40, 18}, 0.9526, 0)));

  std::vector<std::int32_t> blob(size_t{300} * 4);
  EXPECT_EQ(write_proposals(proposals, dense_tensor("", ElementType::i32, {1, 1, 300, 4}, blob.data())), 1);
  EXPECT_THAT(std::vector(blob.begin(), blob.begin() + 5), ElementsAre(8 * 4096, 0, 40 * 4096, 18 * 4096, 0));

  heads.outputs.tensors = {dense_tensor("rois", ElementType::i32, {1, 1, 1, 4}, blob.data())};
  std::ranges::copy(std::array{0, 0, 8192}, heads.add("cls_score", {300, 1, 1, 3}).begin());
  std::ranges::copy(std::array{4096, 0, 0, 0}, &heads.add("bbox_pred", {300, 1, 1, 12})[8]);
  for (auto& tensor : heads.outputs.tensors) tensor.quantisation = {{1.0F / 4096}};
  const auto second =
      recipe_with({{"priors", "caffe"}, {"variances", "1"}, {"activation", "softmax"}, {"first_class", "1"}});
  EXPECT_THAT(decode(faster_rcnn_family(), heads.outputs, second, 0.4),
              ElementsAre(is_object({41, 0, 64, 19}, 0.787, 2)));
}

TEST(Nms, SuppressesWithinAClassOnly) {
  const std::vector<Candidate> objects{
      {{0, 0, 10, 10}, 0.5, 0}, {{1, 0, 11, 10}, 0.9, 0}, {{0, 0, 10, 10}, 0.6, 1}, {{8, 0, 18, 10}, 0.4, 0}};
  const auto scored = [](float score) { return testing::Field(&Candidate::score, score); };
  EXPECT_THAT(suppress(objects, 0.45, 10), ElementsAre(scored(0.9), scored(0.6), scored(0.4)));
  EXPECT_THAT(suppress(objects, 1, 3), ElementsAre(scored(0.9), scored(0.6), scored(0.5)));
}

TEST(Nms, KeepsWhatComparingAllPairsKeeps) {
  std::minstd_rand random(7);  // NOLINT(bugprone-random-generator-seed): the same boxes on every run
  const auto below = [&](float most) { return std::uniform_real_distribution<float>(0, most)(random); };
  for (const float iou : {0.0F, 0.05F, 0.3F, 0.45F, 0.7F}) {
    std::vector<Candidate> all;
    std::vector<int> expected;
    for (int i = 0; i < 1000; ++i) {
      const Box box = Box::centred(below(400), below(300), std::exp(below(5.5F)), std::exp(below(5.5F)));
      const auto covers = [&](int kept) { return kept % 2 == i % 2 && overlap(all[kept].box, box) > iou; };
      if (std::ranges::none_of(expected, covers)) expected.push_back(i);
      all.push_back({.box = box, .score = 1 - (static_cast<float>(i) / 2000), .class_id = i % 2, .cell = i});
    }
    std::vector<int> kept;
    std::ranges::transform(suppress(all, iou, 1000), std::back_inserter(kept), &Candidate::cell);
    EXPECT_EQ(kept, expected) << iou;
  }
}

}  // namespace
}  // namespace fovea
