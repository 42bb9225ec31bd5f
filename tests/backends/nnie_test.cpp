#include <list>
#include <numbers>

#include "framework/runtime/run.hpp"
#include "framework/tensor/convert.hpp"
#include "postprocess/analyser.hpp"
#include "tests/backends/stand_ins/stand_ins.hpp"
#include "tests/support/pictures.hpp"

namespace fovea {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Nnie : public testing::Test {
 protected:
  // SAVED in the text becomes the file that `given` reads.
  std::string write(std::string segments) {
    if (const size_t at = segments.find("SAVED"); at != std::string::npos)
      segments.replace(at, 5, scratch.path() / "given");
    return scratch.write("model.wk", segments);
  }
  [[nodiscard]] std::string given() const { return read_file(scratch.path() / "given", INT32_MAX); }

  // One proposal is large enough: the anchor of 128x128 in the cell at (3, 2), scaled by e^`shrink`. The second segment
  // sees a person in its first region.
  std::string faster_rcnn(double shrink) {
    return write(fmt::format(R"([
      {{"sources": [{{"name": "data", "type": 1, "whc": [128, 96, 3]}}], "destinations": [
        {{"name": "conv5", "whc": [8, 6, 5], "fill": 7}},
        {{"name": "rpn_cls_score", "whc": [8, 6, 18], "values": [[{}, 5]]}},
        {{"name": "rpn_bbox_pred", "whc": [8, 6, 36], "fill": -9, "values": [[{}, 0], [{}, 0], [{}, {}], [{}, {}]]}}]}},
      {{"kind": 1, "saves": "SAVED", "sources": [{{"name": "conv5", "whc": [8, 6, 5]}}], "destinations": [
        {{"name": "bbox_pred", "type": 4, "whc": [12, 1, 1], "values": [[8, 0.25]]}},
        {{"name": "cls_prob", "type": 4, "whc": [3, 1, 1], "values": [[0, 0.125], [2, 0.875]]}}]}}])",
                             (12 * 48) + 19, (12 * 48) + 19, (13 * 48) + 19, (14 * 48) + 19, shrink, (15 * 48) + 19,
                             shrink));
  }

  Scratch scratch;
  StandIn stand_in{"FOVEA_LIBNNIE", "nnie"};
};

TEST_F(Nnie, DecodesYolov3FromNv21) {
  // In the grid of 13, the cell at (6, 4) of the first anchor, 116x90, holds a car.
  const auto file =
      write(R"([{"saves": "SAVED", "sources": [{"name": "data", "type": 2, "whc": [416, 416, 3]}], "destinations": [
    {"name": "layer82-conv", "whc": [13, 13, 255], "fill": -9, "values": [[58, 0], [227, 0], [396, 0], [565, 0], [734, 9], [1241, 2]]},
    {"name": "layer94-conv", "whc": [26, 26, 255], "fill": -9}, {"name": "layer106-conv", "whc": [52, 52, 255], "fill": -9}]}])");
  EXPECT_THAT([&] { Analyser({{"file", file}}); }, refuses("one of yolov3, yolov5, set `family`"));
  Analyser analyser({{"file", file}, {"family", "yolov3"}});
  EXPECT_THAT(analyser.model()->summary(), AllOf(HasSubstr("yolov3, 416x416 nv21"), HasSubstr("on NNIE")));
  const auto objects = analyser.analyse(marked({832, 832}, {{0, 0, 832, 832}})).objects;
  ASSERT_THAT(objects, ElementsAre(is_object({300, 198, 532, 378}, 0.8807, 2)));
  EXPECT_EQ(objects[0].label, "car");
  // Red has a Y of 76, a V of 255 and a U of 85.
  EXPECT_THAT(given(), AllOf(testing::StartsWith("[[76.0,76.0,"), testing::EndsWith(",255.0,85.0]]")));
}

TEST_F(Nnie, MakesProposalsBetweenTheSegmentsOfAFasterRcnn) {
  Analyser analyser({{"file", faster_rcnn(-std::numbers::ln2)}, {"labels", "car,person"}});
  EXPECT_THAT(analyser.model()->summary(), HasSubstr("faster-rcnn, 128x96 bgr"));
  // The region is 24 to 88 by 8 to 72, in pixels that are inside, and the offset moves it by a quarter of its width.
  EXPECT_THAT(analyser.analyse(marked({128, 96}, {})).objects,
              ElementsAre(is_object({40.25, 8, 105.25, 73}, 0.875, 2, 0.05)));
  EXPECT_THAT(given(),
              testing::MatchesRegex(R"(\[\[7.0,.*7.0\],\[2[34]\.[0-9]+,[78]\.[0-9]+,8[78]\.[0-9]+,7[12]\.[0-9]+\]\])"));
}

TEST_F(Nnie, SkipsTheSecondSegmentWithoutProposals) {
  Analyser analyser({{"file", faster_rcnn(-9)}});
  EXPECT_THAT(analyser.analyse(marked({128, 96}, {})).objects, ElementsAre());
  EXPECT_FALSE(fs::exists(scratch.path() / "given"));
}

TEST_F(Nnie, CallsAProgramsOwnStep) {
  const auto file = write(R"([
    {"sources": [{"name": "data", "type": 1, "whc": [5, 2, 3]}], "destinations": [{"name": "a", "whc": [3, 1, 1], "fill": 1.5}]},
    {"saves": "SAVED", "sources": [{"name": "doubled", "whc": [3, 1, 1]}], "destinations": [{"name": "b", "whc": [1, 1, 1], "fill": 4}]}])");
  EXPECT_THAT([&] { fovea::Run(Pack::load(file).net()).run(); }, refuses("needs doubled 1x1x1x3 from the CPU"));
  const Step doubling = [](const Outputs& made, std::vector<Tensor>& wanted) {
    Tensor twice = made.tensors.at(0);
    twice.quantisation.scale[0] *= 2;
    convert(twice, wanted.at(0));
  };
  fovea::Run run(Pack::load(file, {.step = doubling}).net());
  EXPECT_THAT(run.run(), ElementsAre(testing::ResultOf(real_values, ElementsAre(4))));
  EXPECT_EQ(given(), "[[3.0,3.0,3.0]]");
}

TEST_F(Nnie, RunsWithMoreTaskBuffersThanTheDriverRemembers) {
  const Net net = Pack::load(write(R"([{"sources": [{"name": "data", "type": 1, "whc": [5, 2, 3]}],
                                        "destinations": [{"name": "a", "whc": [1, 1, 1], "fill": -0.25}]}])"))
                      .net();
  std::list<fovea::Run> runs;
  for (int i = 0; i < 40; ++i) runs.emplace_back(net).start();
  for (auto& run : runs) EXPECT_THAT(real_values(run.wait()[0]), ElementsAre(-0.25));
}

}  // namespace
}  // namespace fovea
