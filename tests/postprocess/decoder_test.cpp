#include "postprocess/analyser.hpp"

#include "postprocess/families.hpp"
#include "tests/support/common.hpp"

namespace fovea {
namespace {

Settings settings_for(const std::map<std::string, std::string>& entries) {
  Settings settings(analyser_keys());
  settings.set("file", FOVEA_TEST_MODELS "/yolox.onnx", "test");
  settings.set("precision", "full", "test");
  for (const auto& [key, text] : entries) settings.set(key, text, "test");
  return settings;
}

std::vector<Object> detect(const Settings& settings) {
  std::vector<std::uint8_t> pixels(size_t{3} * 160 * 90);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = (i * i / 77) % 251;
  FrameResult result;
  Analyser(settings).analyse(std::make_shared<Pyramid>(bgr_image(pixels.data(), {160, 90}, 480)), result);
  return result.objects;
}

TEST(Decoder, GivesTheSameObjectsWithAndWithoutRewrites) {
  const auto settings = settings_for({{"shape", "model"}, {"threshold", "0.2"}, {"max_objects", "20"}});
  ASSERT_EQ(Model::open(settings, all_families())->rewrites(), "cut to its raw heads");
  const auto rewritten = detect(settings);
  const auto original = detect(settings_for({{"rewrite", "false"}, {"threshold", "0.2"}, {"max_objects", "20"}}));
  ASSERT_GT(original.size(), 3);
  for (const auto& object : original)
    EXPECT_THAT(rewritten, testing::Contains(
                               testing::AllOf(is_object(object.box, object.score, object.class_id),
                                              testing::Field(&Object::score, testing::FloatNear(object.score, 1e-4)))));
}

TEST(Decoder, KeepsTheChosenClassesInsideTheFrame) {
  const auto all = detect(settings_for({{"labels", "a,b,c"}, {"threshold", "0.1"}}));
  const auto chosen = detect(settings_for({{"labels", "a,b,c"}, {"threshold", "0.1"}, {"classes", all.at(0).label}}));
  EXPECT_EQ(chosen.size(), std::ranges::count(all, all[0].label, &Object::label));
  EXPECT_LT(chosen.size(), all.size());
  for (const auto& object : all) EXPECT_THAT(object.box.clipped({0, 0, 160, 90}), is_near(object.box, 0));
  EXPECT_THAT([] { detect(settings_for({{"labels", "cat,dog,bird"}, {"classes", "dgo"}})); },
              refuses("no class 'dgo'"));
}

TEST(Model, IsSharedWhenOnlyTheFilterDiffers) {
  const auto model = Model::open(settings_for({}), all_families());
  EXPECT_EQ(model, Model::open(settings_for({{"threshold", "0.9"}}), all_families()));
  const auto other = Model::open(settings_for({{"input.pad", "0"}}), all_families());
  EXPECT_NE(model, other);
  EXPECT_EQ(model->scheduler(), other->scheduler());
}

}  // namespace
}  // namespace fovea
