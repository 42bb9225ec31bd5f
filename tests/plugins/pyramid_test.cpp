#include <gst/analytics/analytics.h>

#include <set>
#include "plugins/meta/metas.hpp"
#include "tests/support/elements.hpp"

namespace fovea::gst {
namespace {

using testing::HasSubstr;

constexpr Size wide{640, 360};
constexpr Rect red_box{96, 40, 200, 64};

std::string detect(const std::string& properties = "") {
  return "foveadetect model=" + model("marker") + ' ' + properties;
}

Ref<GstBuffer> through(const Harness& harness) {
  harness.set_size(wide);
  gst_harness_push(harness, marked_frame(wide, red_box, 5));
  return harness.pull();
}

TEST(PyramidElement, LeavesThePixelsAndIsSharedByCopiesAndModels) {
  const Harness first("foveapyramid");
  first.set_size(wide);
  GstBuffer* pushed = marked_frame(wide, red_box);
  const GstMemory* pixels = gst_buffer_peek_memory(pushed, 0);
  gst_harness_push(first, pushed);
  const auto frame = first.pull();
  EXPECT_EQ(gst_buffer_peek_memory(frame.get(), 0), pixels);

  const Harness second("foveapyramid ! " + detect("level=4"));
  second.set_size(wide);
  gst_harness_push(second, gst_buffer_ref(frame.get()));  // as a tee does
  EXPECT_EQ(find_meta<PyramidMeta>(second.pull().get())->pyramid, find_meta<PyramidMeta>(frame.get())->pyramid);
}

TEST(PyramidElement, LetsAPoolUseItsMemoryAgain) {
  const std::unique_ptr<GstBufferPool, decltype(&gst_object_unref)> pool(gst_buffer_pool_new(), gst_object_unref);
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, nullptr, 3 * wide.width * wide.height, 0, 0);
  gst_buffer_pool_set_config(pool.get(), config);
  gst_buffer_pool_set_active(pool.get(), TRUE);
  const Harness harness("foveapyramid");
  harness.set_size(wide);
  std::set<const GstMemory*> memories;
  for (int i = 0; i < 5; ++i) {
    GstBuffer* pooled = nullptr;
    ASSERT_EQ(gst_buffer_pool_acquire_buffer(pool.get(), &pooled, nullptr), GST_FLOW_OK);
    memories.insert(gst_buffer_peek_memory(pooled, 0));
    gst_harness_push(harness, pooled);
    const std::weak_ptr pyramid = find_meta<PyramidMeta>(harness.pull().get())->pyramid;
    ASSERT_TRUE(pyramid.expired());
  }
  EXPECT_EQ(memories.size(), 1);
}

TEST(PyramidElement, IsMadeAnewAfterDrawingOrScaling) {
  const auto frame = through(Harness("foveapyramid"));
  const Image before = find_meta<PyramidMeta>(frame.get())->pyramid->level(4);
  GstBuffer* drawn = gst_buffer_copy(frame.get());
  gst_buffer_memset(drawn, 0, 0, gst_buffer_get_size(drawn));
  const Harness harness(detect("level=4"));
  harness.set_size(wide);
  gst_harness_push(harness, drawn);
  EXPECT_THAT(harness.pull_result().objects, testing::IsEmpty());

  // The region still holds, in the new frame: it cuts the marker off.
  const auto scaled = through(Harness(
      "foveapyramid regions=\"1=0 0 100 100\" ! videoscale ! video/x-raw,width=320,height=180 ! " + detect("level=1")));
  EXPECT_THAT(find_meta<ResultMeta>(scaled.get())->result.objects.at(0).box, is_near({48, 20, 100, 52}, 1.2));
}

TEST(PyramidElement, SendsALevelOnWithTheFramesTimeAndFindings) {
  const Harness harness(detect() + " ! foveapyramid level=8 ! " + detect());
  const auto frame = through(harness);
  EXPECT_EQ(GST_BUFFER_PTS(frame.get()), GST_SECOND / 5);
  const Ref<GstCaps> caps(gst_pad_get_current_caps(static_cast<GstHarness*>(harness)->sinkpad));
  EXPECT_THAT(Ref<gchar>(gst_caps_to_string(caps.get())).get(), HasSubstr("NV12, width=(int)160, height=(int)90"));
  const auto found = is_object({24, 10, 74, 26}, 0.9, 0, 0.5);
  EXPECT_THAT(find_meta<ResultMeta>(frame.get())->result.objects, testing::ElementsAre(found, found));
  EXPECT_EQ(gst_analytics_relation_get_length(gst_buffer_get_analytics_relation_meta(frame.get())), 2);
  EXPECT_THAT(Pipeline("videotestsrc ! video/x-raw,width=20,height=20 ! foveapyramid level=20 ! fakesink").run(),
              HasSubstr("level 20 of a 20x20 frame has no pixels"));
}

TEST(PyramidElement, ServesBothBranchesOfATee) {
  Pipeline pipeline(
      "videotestsrc num-buffers=30 pattern=red ! video/x-raw,format=I420 ! foveapyramid ! tee name=t ! queue ! "
      "foveapyramid level=4 ! video/x-raw,format=I420,width=160 ! fakesink t. ! queue ! " +
      detect("level=4 name=last"));
  ASSERT_EQ(pipeline.run(), "");
  EXPECT_THAT(
      pipeline.take_results(),
      testing::AllOf(testing::SizeIs(30), testing::Each(testing::Field(&FrameResult::objects, testing::SizeIs(1)))));
}

TEST(Objects, AreContainedByTheirParentAndMoveWithIt) {
  const auto frame = through(Harness(detect() + " ! foveainfer objects=marker margin=0.2 model=" + model("marker") +
                                     " ! videoscale ! video/x-raw,width=320,height=180 ! foveapostprocess"));
  const auto& objects = find_meta<ResultMeta>(frame.get())->result.objects;
  ASSERT_EQ(objects.size(), 1);
  EXPECT_THAT(objects[0].attached.objects, testing::ElementsAre(is_object({48, 20, 148, 52}, 0.9, 0, 0.25)));
  EXPECT_EQ(gst_analytics_relation_meta_get_relation(gst_buffer_get_analytics_relation_meta(frame.get()), 0, 1),
            GST_ANALYTICS_REL_TYPE_CONTAIN);
}

TEST(Objects, MayComeFromAnotherVendorsElement) {
  const Harness harness(detect("objects=face"));
  harness.set_size(wide);
  gst_harness_push(harness, marked_frame(wide, red_box));
  GstBuffer* frame = marked_frame(wide, red_box, 1);
  gst_analytics_relation_meta_add_od_mtd(gst_buffer_add_analytics_relation_meta(frame), g_quark_from_string("face"), 0,
                                         0, 160, 160, 0.5, nullptr);
  gst_harness_push(harness, frame);
  EXPECT_THAT(harness.pull_result().objects, testing::IsEmpty());
  EXPECT_THAT(harness.pull_result().objects.at(0).attached.objects.at(0).box, is_near({96, 40, 160, 104}, 0.25));
}

TEST(Objects, SayWhenThereAreNoneToBeHad) {
  EXPECT_THAT(
      Pipeline("videotestsrc ! foveainfer model=" + model("marker") + " ! " + detect("objects=all ! fakesink")).run(),
      HasSubstr("put foveapostprocess between"));
  const Harness harness(detect() + " ! " + detect("objects=makrer"));
  through(harness);
  gst_harness_push_event(harness, gst_event_new_eos());
  EXPECT_THAT(error_of(harness.await(GST_MESSAGE_WARNING).get())->message,
              HasSubstr("never ran: no object had a label"));
}

}  // namespace
}  // namespace fovea::gst
