#include <gst/analytics/analytics.h>
#include <gst/video/video.h>

#include "plugins/meta/analytics.hpp"
#include "plugins/meta/metas.hpp"
#include "tests/support/elements.hpp"

namespace fovea::gst {
namespace {

using testing::HasSubstr;

constexpr Size size{640, 360};
constexpr Rect marker{100, 40, 200, 60};

std::string infer() {
  return "foveainfer model=" + model("marker");
}

Box standard_box(GstBuffer* frame, guint id) {
  GstAnalyticsODMtd detection;
  if (!gst_analytics_relation_meta_get_od_mtd(gst_buffer_get_analytics_relation_meta(frame), id, &detection)) return {};
  Rect at;
  gst_analytics_od_mtd_get_location(&detection, &at.x, &at.y, &at.width, &at.height, nullptr);
  EXPECT_STREQ(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&detection)), "marker");
  return Affine::scale(at.width, at.height).then(Affine::shift(at.x, at.y))({0, 0, 1, 1});
}

void expect_box(const std::string& elements, const Box& expected) {
  SCOPED_TRACE(elements);
  const Harness harness(elements);
  harness.set_size(size);
  gst_harness_push(harness, marked_frame(size, marker));
  const auto frame = harness.pull();
  EXPECT_THAT(find_meta<ResultMeta>(frame.get())->result.objects.at(0).box, is_near(expected, 0.01));
  EXPECT_THAT(standard_box(frame.get(), 0), is_near(expected, 1));
  EXPECT_EQ(find_meta<JobsMeta>(frame.get()), nullptr);
}

TEST(Postprocess, BothMetasFollowThePicture) {
  const std::vector<std::pair<std::string, Box>> neighbours{
      {"identity", {100, 40, 300, 100}},
      {"videoconvert ! video/x-raw,format=I420 ! identity", {100, 40, 300, 100}},
      {"videoscale ! video/x-raw,width=320,height=180 ! identity", {50, 20, 150, 50}},
      {"videocrop left=60 top=10", {40, 30, 240, 90}},
      {"videoflip method=clockwise", {260, 100, 320, 300}},
      {"videoflip method=horizontal-flip", {340, 40, 540, 100}}};
  for (const auto& [neighbour, box] : neighbours) {
    expect_box(infer() + " ! foveapostprocess ! " + neighbour, box);
    expect_box(infer() + " ! " + neighbour + " ! foveapostprocess", box);
  }
}

TEST(Postprocess, GetsCroppedPixelsWhereTheSinkWouldCropThemItself) {
  const Harness harness(infer() + " ! videocrop left=60 top=10 ! foveapostprocess");
  for (const GType api : {GST_VIDEO_META_API_TYPE, GST_VIDEO_CROP_META_API_TYPE})
    gst_harness_add_propose_allocation_meta(harness, api, nullptr);
  harness.set_size(size);
  gst_harness_push(harness, marked_frame(size, marker));
  const auto frame = harness.pull();
  EXPECT_EQ(gst_buffer_get_video_crop_meta(frame.get()), nullptr);
  EXPECT_THAT(standard_box(frame.get(), 0), is_near({40, 30, 240, 90}, 1));
}

TEST(StandardMeta, GetsAnObjectThatIsAddedToAnEmptyFrame) {
  const Ref<GstBuffer> frame(gst_buffer_new());
  ResultMeta meta;
  publish(frame.get(), meta, {});
  meta.result.objects.push_back({.box = {1, 2, 30, 40}, .score = 1, .label = "marker", .id = 0});
  publish_anew(frame.get(), meta);
  EXPECT_THAT(standard_box(frame.get(), 0), is_near({1, 2, 30, 40}, 0));
}

TEST(Postprocess, BranchesOfATeeGetTheirOwnResults) {
  Scratch scratch;
  Pipeline pipeline("videotestsrc num-buffers=5 pattern=red ! " + infer() +
                    " ! tee name=t ! queue ! foveayolo threshold=0.95 ! foveajsonsink location=" +
                    (scratch.path() / "none").string() + " t. ! queue ! foveayolo name=last");
  ASSERT_EQ(pipeline.run(), "");
  const auto results = pipeline.take_results();
  EXPECT_THAT(results, testing::AllOf(testing::SizeIs(5),
                                      testing::Each(testing::Field(&FrameResult::objects, testing::SizeIs(1)))));
  EXPECT_THAT(read_file(scratch.path() / "none", 1000),
              testing::AllOf(HasSubstr("\"frame\":4"), testing::Not(HasSubstr("marker"))));
}

TEST(Postprocess, TakesANewThresholdWhilePlayingAndAttachesAnEmptyMeta) {
  const Harness harness("foveadetect name=detect model=" + model("marker"));
  harness.set_size(size);
  gst_harness_push(harness, marked_frame(size, marker));
  EXPECT_EQ(harness.pull_result().objects.size(), 1);
  g_object_set(Ref<GstElement>(gst_bin_get_by_name(GST_BIN(harness.element()), "detect")).get(), "threshold", 0.95,
               nullptr);
  gst_harness_push(harness, marked_frame(size, marker));
  const auto frame = harness.pull();
  ASSERT_NE(gst_buffer_get_analytics_relation_meta(frame.get()), nullptr);
  EXPECT_EQ(gst_analytics_relation_get_length(gst_buffer_get_analytics_relation_meta(frame.get())), 0);
}

TEST(Postprocess, KeepsOtherElementsDetectionsOnce) {
  const Harness harness(infer() + " ! foveayolo ! " + infer() + " ! foveayolo");
  harness.set_size(size);
  GstBuffer* frame = marked_frame(size, marker);
  gst_analytics_relation_meta_add_od_mtd(gst_buffer_add_analytics_relation_meta(frame), g_quark_from_string("face"), 1,
                                         2, 3, 4, 0.5, nullptr);
  gst_harness_push(harness, frame);
  const auto objects = harness.pull_result().objects;
  ASSERT_EQ(objects.size(), 3);
  EXPECT_THAT(objects[0], is_object({1, 2, 4, 6}, 0.5, -1, 0));
  EXPECT_EQ(objects[0].label, "face");
}

// The share of a standard mask's pixels that are 1, and where it lies.
std::pair<double, Rect> standard_mask(GstAnalyticsRelationMeta* relations, guint id) {
  GstAnalyticsSegmentationMtd entry;
  if (!gst_analytics_relation_meta_get_segmentation_mtd(relations, id, &entry)) return {};
  Rect at;
  guint width = 0;
  guint height = 0;
  const Ref<GstBuffer> mask(gst_analytics_segmentation_mtd_get_mask(&entry, &at.x, &at.y, &width, &height));
  const GstVideoMeta* meta = gst_buffer_get_video_meta(mask.get());
  EXPECT_EQ(meta->stride[0], meta->width);
  std::vector<std::uint8_t> pixels(size_t{meta->width} * meta->height);
  gst_buffer_extract(mask.get(), 0, pixels.data(), pixels.size());
  return {static_cast<double>(std::ranges::count(pixels, 1)) / static_cast<double>(pixels.size()),
          {at.x, at.y, static_cast<int>(width), static_cast<int>(height)}};
}

TEST(Postprocess, AClassMapFollowsThePictureInBothMetas) {
  const Harness harness("foveainfer input-mean=0 input-std=1 input-fit=letterbox model=" + model("red_map") +
                        " ! foveaparsing ! videocrop left=60 top=10");
  harness.set_size(size);
  gst_harness_push(harness, marked_frame(size, marker));
  const auto frame = harness.pull();
  const auto& map = find_meta<ResultMeta>(frame.get())->result.maps.at(0);
  const Rle region = draw_regions(map, {580, 350}).at(1);
  EXPECT_EQ(region.runs[0], (40 * 350) + 30);
  EXPECT_EQ(region.area(), 200 * 60);
  auto* relations = gst_buffer_get_analytics_relation_meta(frame.get());
  EXPECT_NEAR(standard_mask(relations, 0).first, 200.0 * 60 / 640 / 360, 1e-3);
  EXPECT_EQ(gst_analytics_relation_meta_get_relation(relations, 0, 1), GST_ANALYTICS_REL_TYPE_N_TO_N);
}

TEST(Postprocess, LinksAnInstanceMaskAndItsBoxBothWays) {
  const Harness harness("foveadetect model=" + model("left_half"));
  harness.set_size(size);
  gst_harness_push(harness, marked_frame(size, marker));
  const auto frame = harness.pull();
  auto* relations = gst_buffer_get_analytics_relation_meta(frame.get());
  EXPECT_THAT(standard_mask(relations, 1), testing::Pair(0.5, testing::FieldsAre(240, 100, 160, 80)));
  EXPECT_EQ(gst_analytics_relation_meta_get_relation(relations, 0, 1), GST_ANALYTICS_REL_TYPE_RELATE_TO);
  EXPECT_EQ(gst_analytics_relation_meta_get_relation(relations, 1, 0), GST_ANALYTICS_REL_TYPE_RELATE_TO);
}

TEST(Postprocess, SaysWhatIsMissingOrMismatched) {
  EXPECT_THAT(Pipeline("videotestsrc ! foveapostprocess ! fakesink").run(), HasSubstr("put foveainfer upstream"));
  EXPECT_THAT(Pipeline("videotestsrc ! " + infer() + " name=last").run(), HasSubstr("put foveapostprocess after"));
  const auto detr = "videotestsrc num-buffers=1 ! foveainfer labels=cat,dog model=" + model("detr");
  EXPECT_THAT(Pipeline(detr + " ! foveayolo ! fakesink").run(), HasSubstr("family detr; use foveapostprocess"));
  Pipeline pipeline(detr + " ! foveapostprocess name=last");
  ASSERT_EQ(pipeline.run(), "");
  EXPECT_EQ(pipeline.take_results().at(0).objects.at(0).label, "cat");
}

}  // namespace
}  // namespace fovea::gst
