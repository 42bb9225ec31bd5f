// What must hold for every family, on seeded random outputs.
#include <cmath>
#include <cstring>
#include <deque>
#include <numeric>
#include <random>

#include "postprocess/families.hpp"
#include "tests/support/common.hpp"

namespace fovea {
namespace {

constexpr Size input{128, 64};
constexpr float step = 1.0F / 16;

struct Layout {
  const Family& family;
  std::vector<std::pair<std::string, Shape>> tensors;
  std::map<std::string, std::string> recipe;
};

std::vector<std::pair<std::string, Shape>> by_stride(std::initializer_list<int> strides,
                                                     const std::map<std::string, int>& heads) {
  std::vector<std::pair<std::string, Shape>> tensors;
  for (const int stride : strides) {
    for (const auto& [name, fields] : heads)
      tensors.push_back({name, {1, fields, (input.height + stride - 1) / stride, input.width / stride}});
  }
  return tensors;
}

std::vector<Layout> layouts() {
  const std::map<std::string, std::string> anchors{{"anchors", "9,8,7,6,5,4"}, {"activation", "sigmoid"}};
  const std::map<std::string, std::string> logits{{"activation", "sigmoid"}};
  const std::map<std::string, std::string> softmax{{"activation", "softmax"}, {"first_class", "1"}};
  const auto with = [](auto entries, decltype(entries) more) { return entries.merge(more), entries; };
  const auto and_prototypes = [](auto tensors) { return tensors.push_back({"p", {1, 5, 16, 32}}), tensors; };
  return {
      {yolox_family(), {{"", {1, 168, 7}}}, {{"boxes", "offsets"}}},
      {yolox_family(), by_stride({8, 16}, {{"", 7}}), logits},
      {yolov2_family(), {{"", {1, 21, 2, 4}}}, with(softmax, {{"anchors", "1,2,1,1,2,1"}})},
      {yolov3_family(), {{"", {1, 21, 4, 8}}}, anchors},
      {yolov5_family(), {{"", {1, 504, 7}}}, {}},
      {yolov5_family(), {{"", {1, 3, 4, 8, 7}}}, anchors},
      {yolov8_family(), {{"", {1, 11, 168}}, {"", {1, 5, 16, 32}}}, {}},
      {yolov8_family(), and_prototypes(by_stride({8, 16}, {{"a", 64}, {"b", 2}, {"c", 5}})), logits},
      {yolov8_family(), by_stride({8, 16}, {{"", 64 + 2 + 6}}), with(logits, {{"keypoint_shape", "2,3"}})},
      {end_to_end_family(), {{"", {1, 300, 10}}}, {{"keypoint_shape", "2,2"}}},
      {detr_family(), {{"", {1, 50, 4}}, {"", {1, 50, 3}}}, softmax},
      {rt_detr_family(), {{"", {1, 50, 7}}}, {{"multi_label", "true"}}},
      {ssd_family(),
       {{"", {1, 470, 4}}, {"", {1, 470, 3}}},
       with(softmax, {{"priors", "ultraface"}, {"boxes", "offsets"}})},
      {ssd_family(), by_stride({4, 8, 16, 32, 64, 128}, {{"a", 4}, {"b", 2}}), with(softmax, {{"priors", "s3fd"}})},
      {faster_rcnn_family(), {{"", {30, 4}}, {"", {30, 3}}, {"", {30, 12}}}, softmax},
      {faster_rcnn_family(),
       {{"", {30, 4}}, {"labels", {30}}, {"", {30}}, {"", {30, 1, 6, 6}}, {"", {30, 2, 3}}, {"", {30, 2}}},
       {}},
      {rpn_family(),
       by_stride({16}, {{"a", 2}, {"b", 4}}),
       {{"anchors", "40,30"}, {"strides", "16"}, {"activation", "softmax"}}},
      {fcos_family(), by_stride({8, 16, 32, 64, 128}, {{"a", 4}, {"b", 1}, {"c", 3}}), logits},
      {nanodet_family(), {{"", {1, 32, 32}}, {"", {1, 32, 3}}}, logits},
      {fastestdet_family(), {{"", {1, 8, 4, 8}}}, {}},
      {fastestdet_family(), by_stride({16}, {{"a", 3}, {"b", 1}, {"c", 4}}), {}},
      {yunet_family(), by_stride({8, 16}, {{"a", 1}, {"b", 1}, {"c", 4}, {"d", 10}}), logits},
      {parsing_family(), {{"", {1, 21, 16, 32}}}, {}},
      {parsing_family(), {{"", {1, 15, 30, 3}}}, {}},
      {parsing_family(), {{"", {1, 15, 30, 21}}}, {}},
      {parsing_family(), {{"", {1, 15, 30, 1}}}, logits},
      {parsing_family(), {{"", {1, 16, 32}}}, {{"map", "ids"}}},
      {classifier_family(), {{"", {1, 10, 1, 1}}}, logits},
      {embedding_family(), {{"", {1, 6}}}, {}},
      {ctc_family(), {{"", {1, 4, 9}}}, with(softmax, {{"labels", "a,b,c"}})},
  };
}

class Memory {
 public:
  // Holds `values` densely as float32, or as int8 with a scale for each index of the last axis. `padded` reverses the
  // order of the axes in memory and leaves gaps.
  Tensor store(const std::string& name, const Shape& shape, const std::vector<float>& values, bool quantised,
               bool padded) {
    Tensor tensor = dense_tensor(name, quantised ? ElementType::i8 : ElementType::f32, shape, nullptr);
    std::int64_t bytes = type_size(tensor.type);
    for (int i = 0; i < tensor.rank(); ++i) {
      const int axis = padded ? i : tensor.rank() - 1 - i;
      tensor.strides[axis] = bytes;
      bytes *= shape[axis] + (padded ? 2 : 0);
    }
    tensor.data = blocks_.emplace_back(bytes, std::byte{0x7f}).data();
    if (quantised) {
      tensor.quantisation = {{}, {3}, tensor.rank() - 1};
      for (int i = 0; i < shape.back(); ++i) tensor.quantisation.scale.push_back(i % 2 == 0 ? step : step / 2);
    }
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      std::byte* address = tensor.data;
      for (std::int64_t axis = tensor.rank() - 1, rest = i; axis >= 0; rest /= shape[axis--])
        address += rest % shape[axis] * tensor.strides[axis];
      if (quantised)
        *address = static_cast<std::byte>(std::lround(values[i] / tensor.quantisation.scale[i % shape.back()]) + 3);
      if (!quantised) std::memcpy(address, &values[i], sizeof(float));
    }
    return tensor;
  }

 private:
  std::deque<std::vector<std::byte>> blocks_;
};

// From -1 to 3, in steps that int8 holds exactly. One in `odd_every` is not finite, or huge.
Findings decode(const Layout& layout, unsigned seed, bool quantised, bool padded, unsigned odd_every = 0,
                bool reversed = false) {
  std::mt19937 random(seed);
  Memory memory;
  Outputs outputs{.input = input};
  for (const auto& [name, shape] : layout.tensors) {
    std::vector<float> values(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies()));
    const std::array odd{NAN, INFINITY, -INFINITY, 3e38F};
    for (float& value : values)
      value = odd_every > 0 && random() % odd_every == 0 ? odd[random() % 4]
                                                         : (static_cast<float>(random() % 64) * step) - 1;
    outputs.tensors.push_back(memory.store(name, shape, values, quantised, padded));
  }
  if (reversed) std::ranges::reverse(outputs.tensors);
  Findings found = layout.family.decode(outputs, recipe_with(layout.recipe), {.threshold = 0.3F, .max_objects = 20});
  found.move({}, {0, 0, input.width, input.height});
  return found;
}

std::string as_text(Findings found) {
  FrameResult result{.size = input};
  result.add(std::move(found));
  return json_line(result);
}

TEST(Families, ReadPaddedQuantisedAndReorderedOutputsAlike) {
  for (const auto& layout : layouts()) {
    SCOPED_TRACE(layout.family.name());
    const auto plain = as_text(decode(layout, 1, false, false));
    EXPECT_NE(plain, as_text({}));
    EXPECT_EQ(as_text(decode(layout, 1, false, true)), plain);
    EXPECT_EQ(as_text(decode(layout, 1, true, true)), plain);
    EXPECT_EQ(as_text(decode(layout, 1, false, false, 0, true)), plain);
  }
}

TEST(Families, GiveNoScoreOrBoxThatIsNotFinite) {
  for (const auto& layout : layouts()) {
    for (const unsigned odd_every : {1, 5, 40}) {
      Findings found = decode(layout, odd_every, false, false, odd_every);
      for (auto& object : found.objects) object.points.clear();  // Decoder looks at those
      EXPECT_THAT(as_text(found), testing::Not(testing::ContainsRegex("[,:[]-?(nan|inf)"))) << layout.family.name();
    }
  }
}

TEST(Families, RefuseOrSurviveAnyShapes) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  auto all = layouts();
  all.push_back({horizon_rcnn_family(), {{"", {1, 1, 1, 60}}, {"", {2, 4, 4, 6}}}, {{"keypoint_shape", "2,3"}}});
  int refused = 0;
  for (unsigned round = 0; round < 60; ++round) {
    for (Layout layout : all) {
      auto& tensors = layout.tensors;
      Shape& shape = tensors[random() % tensors.size()].second;
      const std::array<std::int64_t, 8> sides{0, 1, 2, 3, 4, 5, 8, 33};
      switch (random() % 6) {
        case 0:
          shape.erase(shape.begin() + static_cast<int>(random() % shape.size()));
          break;
        case 1:
          shape.insert(shape.begin() + static_cast<int>(random() % shape.size()), sides[random() % 3]);
          break;
        case 2:
          tensors.erase(tensors.begin() + static_cast<int>(random() % tensors.size()));
          break;
        default:
          shape[random() % shape.size()] = sides[random() % sides.size()];
      }
      try {
        as_text(decode(layout, round, false, false));
      } catch (const ConfigError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 600);
}

}  // namespace
}  // namespace fovea
