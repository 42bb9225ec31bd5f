#include "tests/support/elements.hpp"

namespace fovea::gst {
namespace {

using testing::HasSubstr;

TEST(JsonSink, GivesBoxesInTheUprightFrameForEveryOrientation) {
  const std::vector<std::pair<std::string, std::string>> turns{{"rotate-90", "counterclockwise"},
                                                               {"rotate-180", "rotate-180"},
                                                               {"rotate-270", "clockwise"},
                                                               {"flip-rotate-0", "horizontal-flip"},
                                                               {"flip-rotate-180", "vertical-flip"}};
  const std::string scene =
      "videotestsrc num-buffers=2 pattern=red ! video/x-raw,format=RGBx,width=200,height=60 ! "
      "videobox left=-100 top=-40 right=-340 bottom=-260 ! video/x-raw,format=RGBx";
  for (const auto& [tag, undone_by_tag] : turns) {
    for (const std::string after : {"", " ! videoflip method=automatic"}) {
      Pipeline pipeline(
          fmt::format("{} ! videoflip method={} ! taginject tags=image-orientation={} ! foveadetect model={}{} ! "
                      "identity name=last",
                      scene, undone_by_tag, tag, model("marker"), after));
      ASSERT_EQ(pipeline.run(), "");
      // After a tag that leaves the size alone, videoflip turns the metadata only from the second frame on.
      const auto result = pipeline.take_results().at(after.empty() ? 0 : 1);
      EXPECT_EQ(result.size, (Size{640, 360})) << tag << after;
      EXPECT_THAT(result.objects.at(0).box, is_near({100, 40, 300, 100}, 0.01)) << tag << after;
    }
  }
}

TEST(JsonSink, WritesALineForFramesThatNothingAnalysed) {
  Scratch scratch;
  const auto path = scratch.path() / "out.jsonl";
  ASSERT_EQ(Pipeline("videotestsrc num-buffers=2 ! video/x-raw,framerate=4/1 ! foveajsonsink location=" + path.string())
                .run(),
            "");
  EXPECT_THAT(read_file(path, 1000),
              testing::MatchesRegex(R"(.*"frame":0,.*"frame":1,"time":0.25,.*"objects":\[\]\}.)"));
}

TEST(JsonSink, NamesTheFileAndTheCauseWhenItCannotWrite) {
  EXPECT_EQ(Pipeline("videotestsrc ! foveajsonsink location=/dev/full").run(),
            "cannot write /dev/full: No space left on device");
  EXPECT_THAT(Pipeline("videotestsrc ! foveajsonsink location=/dev/null/x").run(),
              HasSubstr("cannot write /dev/null/x"));
}

}  // namespace
}  // namespace fovea::gst
