#include "framework/model/recipe.hpp"

#include "framework/config/yaml.hpp"
#include "tests/support/common.hpp"

namespace fovea {
namespace {

using testing::ElementsAre;

class RecipeFile : public testing::Test {
 protected:
  Recipe read(const std::string& text) {
    const YamlFile file(scratch_.write("m.yaml", text));
    Settings settings(recipe_keys());
    file.read_all(file.root(), settings);
    return Recipe(settings);
  }
  Scratch scratch_;
};

TEST_F(RecipeFile, ReadsAsPeopleTypeIt) {
  const auto recipe = read(
      "\xef\xbb\xbfinput:\r\n  order: BGR\r\n  scale: 1/255\r\n  mean: ['0.5', 0.25, 1]\r\n  size: 640x384\r\n\r\n"
      "labels: [\"tench, a fish\", 安全帽, no]\r\nanchors: [[10, 13], [16, 30]]\r\n");
  EXPECT_EQ(recipe.pixels.order, ChannelOrder::bgr);
  EXPECT_FLOAT_EQ(recipe.pixels.scale, 1.0F / 255);
  EXPECT_THAT(recipe.pixels.mean, ElementsAre(0.5, 0.25, 1));
  EXPECT_EQ(recipe.size, (Size{640, 384}));
  EXPECT_THAT(recipe.labels, ElementsAre("tench, a fish", "安全帽", "no"));
  EXPECT_THAT(recipe.anchors, ElementsAre(10, 13, 16, 30));
  EXPECT_EQ(recipe.label(7), "class 7");
}

TEST_F(RecipeFile, FindsLabelFilesBesideItself) {
  scratch_.write("names.txt", "\xef\xbb\xbfhard hat \r\n\r\nvest\r\n");
  scratch_.write("data.yaml", "path: x\nnames:\n  1: vest\n  0: hard hat\n");
  EXPECT_THAT(read("labels: names.txt").labels, ElementsAre("hard hat", "vest"));
  EXPECT_THAT(read("labels: data.yaml").labels, ElementsAre("hard hat", "vest"));
  EXPECT_THAT([&] { read("labels: absent.txt"); }, refuses("cannot read absent.txt"));
}

TEST_F(RecipeFile, DropsTheNumbersOfANumberedList) {
  const auto labels = [&](const std::string& text) {
    scratch_.write("names.txt", text);
    return read("labels: names.txt").labels;
  };
  EXPECT_THAT(labels("0  hard hat\n1: vest\n"), ElementsAre("hard hat", "vest"));
  EXPECT_THAT(labels("0 stars\n1 star\n2 stars\n"), ElementsAre("0 stars", "1 star", "2 stars"));
  EXPECT_THAT(labels("0 left\n90 up\n"), ElementsAre("0 left", "90 up"));
  EXPECT_THAT(labels("0\n1\n"), ElementsAre("0", "1"));
}

TEST_F(RecipeFile, ReadsUnicodeAndRefusesOtherEncodings) {
  scratch_.write("little.txt", std::string("\xff\xfeh\0/\0/\0\r\0\n\0\x3d\x5e", 14));
  scratch_.write("big.txt", std::string("\xfe\xff\0h\xd8\x3d\xde\x97", 8));
  scratch_.write("cut.txt", "\xfe\xff\xd8\x3d");
  EXPECT_THAT(read("labels: little.txt").labels, ElementsAre("h//", "帽"));
  EXPECT_THAT(read("labels: big.txt").labels, ElementsAre("h🚗"));
  EXPECT_THAT([&] { read("labels: cut.txt"); }, refuses("not UTF-8"));
  EXPECT_THAT([&] { read("labels: [caf\xe9]"); }, refuses("not UTF-8"));
}

TEST_F(RecipeFile, NamesTheLineAndKeyOfAMistake) {
  EXPECT_THAT([&] { read("family: x\ninput:\n  odrer: rgb"); },
              refuses("m.yaml:3: unknown key 'input.odrer'; did you mean 'input.order'?"));
  EXPECT_THAT([&] { read("family: a\nfamily: b"); }, refuses("m.yaml:2: 'family' is given twice"));
  EXPECT_THAT([&] { read("input: {std: 0}"); }, refuses("input.std: 0 is not from"));
  EXPECT_THAT([&] { read("input: {mean: [1, 2]}"); }, refuses("takes 1 or 3 numbers"));
  EXPECT_THAT([&] { read("input: {pad: nan}"); }, refuses("input.pad"));
  EXPECT_THAT([&] { read("labels: {0: a, 2: b}"); }, refuses("without gaps"));
}

TEST_F(RecipeFile, RefusesWhatIsTooLargeOrTooDeep) {
  EXPECT_THAT([&] { read(std::string(10'000'001, '#')); },
              refuses("the limit is 10000000"));  // NOLINT: meant to be large
  EXPECT_THAT([&] { read("labels: " + std::string(100'000, '[')); }, refuses("not valid YAML"));
  EXPECT_THAT([&] { read("labels: &self [*self]"); }, refuses("labels"));
}

}  // namespace
}  // namespace fovea
