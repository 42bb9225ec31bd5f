#include <gst/video/gstvideodecoder.h>

#include <atomic>

#include "plugins/base/element.hpp"
#include "tests/support/elements.hpp"

namespace fovea::gst {
namespace {

using testing::HasSubstr;

class Src : public testing::Test {
 protected:
  std::string make(const std::string& name, const std::string& elements, int frames = 50, Size size = {320, 180}) {
    const auto path = (scratch_.path() / name).string();
    EXPECT_EQ(Pipeline(fmt::format("videotestsrc num-buffers={} pattern=ball foreground-color=0xffff0000 ! "
                                   "video/x-raw,width={},height={},framerate=25/1 ! {} ! filesink location={}",
                                   frames, size.width, size.height, elements, path))
                  .run(),
              "");
    return path;
  }
  std::string clip() {
    return make("street.mp4",
                "capsfilter caps=video/x-raw,format=I420 ! x264enc key-int-max=10 bframes=2 ! mp4mux faststart=true");
  }
  static std::string detect() { return " ! foveadetect name=last model=" + model("marker"); }

  Scratch scratch_;
};

TEST_F(Src, GivesTheResultsOfTheStockDecoder) {
  const auto path = clip();
  Pipeline stock("filesrc location=" + path + " ! decodebin" + detect());
  ASSERT_EQ(stock.run(), "");
  const auto expected = stock.take_results();
  ASSERT_EQ(expected.size(), 50);
  // The last neighbour hides the sink's offer to read strides, so frames are copied.
  for (const std::string how : {" decode-threads=1", " decode-threads=3", " ! identity drop-allocation=true"}) {
    Pipeline own(fmt::format("foveasrc uri=file://{}{}{}", path, how, detect()));
    ASSERT_EQ(own.run(), "");
    const auto found = own.take_results();
    ASSERT_EQ(found.size(), 50);
    for (size_t i = 0; i < found.size(); ++i) {
      EXPECT_EQ(std::tie(found[i].stream, found[i].frame, found[i].time),
                std::tie(expected[i].stream, expected[i].frame, expected[i].time));
      EXPECT_THAT(found[i].objects.at(0).box, is_near(expected[i].objects.at(0).box, 0));
    }
  }
}

TEST_F(Src, SeeksWithoutRepeatingFrameNumbers) {
  Pipeline pipeline("foveasrc uri=" + clip() + detect());
  pipeline.set_state(GST_STATE_PAUSED);
  const auto exactly = static_cast<GstSeekFlags>(GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE);  // NOLINT: flags
  for (const int ms : {1800, 200, 1000})
    ASSERT_TRUE(gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, exactly, ms * GST_MSECOND));
  ASSERT_EQ(pipeline.run(), "");
  const auto first = pipeline.take_results();
  ASSERT_EQ(first.size(), 25);
  EXPECT_NEAR(first[0].time.count(), 1, 1e-6);
  ASSERT_TRUE(gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, exactly, 0));
  ASSERT_EQ(pipeline.run(), "");
  const auto again = pipeline.take_results();
  ASSERT_EQ(again.size(), 50);
  EXPECT_EQ(again[0].frame, first.back().frame + 1);
  EXPECT_NEAR(again[0].time.count(), 0, 1e-6);
}

TEST_F(Src, DecodesOnlyTheFirstOfTwoTracks) {
  const auto path = make("two.mkv",
                         "tee name=t ! queue ! x264enc tune=zerolatency ! m.video_0 t. ! queue ! videoscale ! "
                         "video/x-raw,width=160,height=90 ! x264enc tune=zerolatency ! m.video_1 matroskamux name=m",
                         5);
  std::atomic<int> decoders = 0;
  Pipeline pipeline("foveasrc name=last uri=" + path);
  connect(
      pipeline.get(), "deep-element-added",
      [](GstBin*, GstBin*, GstElement* element, std::atomic<int>* count) {
        *count += GST_IS_VIDEO_DECODER(element) ? 1 : 0;
      },
      &decoders);
  ASSERT_EQ(pipeline.run(), "");
  EXPECT_EQ(decoders.load(), 1);
  const auto results = pipeline.take_results();
  ASSERT_EQ(results.size(), 5);
  EXPECT_EQ(results[0].size, (Size{320, 180}));
}

TEST_F(Src, StartsAgainWithAnotherFile) {
  Pipeline pipeline("foveasrc name=last uri=" + clip());
  ASSERT_EQ(pipeline.run(), "");
  pipeline.set_state(GST_STATE_NULL);
  pipeline.take_results();
  const Ref<GstElement> source(gst_bin_get_by_name(GST_BIN(pipeline.get()), "last"));
  g_object_set(source.get(), "uri", make("still.png", "pngenc", 1).c_str(), nullptr);
  ASSERT_EQ(pipeline.run(), "");
  const auto results = pipeline.take_results();
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(std::tie(results[0].stream, results[0].frame, results[0].file), std::tuple("still", 0, "still.png"));
}

TEST_F(Src, GivesEveryGoodStillOfAFolderBeforeItNamesTheBadOne) {
  make("a.JPG", "jpegenc", 1, {321, 99});
  make("c.png", "pngenc", 1, {50, 400});
  scratch_.write("b.jpg", "not a picture");
  scratch_.write("notes.txt", "ignored");
  Pipeline pipeline("foveasrc uri=" + scratch_.path().string() + detect());
  EXPECT_THAT(pipeline.run(), HasSubstr("b.jpg: the file is damaged"));
  const auto results = pipeline.take_results();
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(std::tie(results[0].file, results[0].size), std::tuple("a.JPG", Size{321, 99}));
  EXPECT_EQ(std::tie(results[1].file, results[1].size), std::tuple("c.png", Size{50, 400}));
}

TEST_F(Src, GivesTheFramesOfATruncatedFileAndThenFails) {
  const auto path = clip();
  fs::resize_file(path, fs::file_size(path) * 3 / 4);
  Pipeline pipeline("foveasrc uri=" + path + detect());
  const auto error = pipeline.run();
  EXPECT_THAT(error, HasSubstr(fmt::format("truncated; {} frames", pipeline.take_results().size())));
}

TEST_F(Src, RefusesWhatIsNotVideo) {
  const auto path = scratch_.write("notes.mp4", std::string(5000, 'x'));
  EXPECT_THAT(Pipeline("foveasrc uri=" + path.string() + " ! fakesink").run(),
              HasSubstr("notes.mp4: cannot read it as video"));
  EXPECT_THAT(Pipeline("foveasrc uri=absent.mp4 ! fakesink").run(), HasSubstr("cannot read absent.mp4"));
}

}  // namespace
}  // namespace fovea::gst
