#include <gst/video/video.h>

#include <future>

#include "framework/image/sample.hpp"
#include "plugins/base/video.hpp"
#include "plugins/meta/metas.hpp"
#include "tests/support/elements.hpp"

namespace fovea::gst {
namespace {

using testing::HasSubstr;

constexpr Size small{320, 180};

std::string chain() {
  return "foveainfer name=infer model=" + model("marker") + " ! foveayolo";
}

Box only_box(const FrameResult& result) {
  return result.objects.size() == 1 ? result.objects[0].box : Box{};
}

// Holds up the first frame that leaves foveainfer, until released or flushed.
class Blockage {
 public:
  explicit Blockage(const Harness& harness)
      : pad_(gst_element_get_static_pad(Ref<GstElement>(gst_bin_get_by_name(GST_BIN(harness.element()), "infer")).get(),
                                        "src")) {
    const GstPadProbeCallback hold = [](GstPad* /*pad*/, GstPadProbeInfo* /*info*/, gpointer held) {
      static_cast<std::promise<void>*>(held)->set_value();
      return GST_PAD_PROBE_OK;
    };
    const auto type =
        static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER);  // NOLINT: flags
    probe_ = gst_pad_add_probe(pad_.get(), type, hold, &held_, nullptr);
  }
  void await() { held_.get_future().wait(); }
  void release() { gst_pad_remove_probe(pad_.get(), probe_); }

 private:
  Ref<GstPad> pad_;
  std::promise<void> held_;
  gulong probe_;
};

TEST(Infer, KeepsFramesInOrderAndDrainsAtTheEnd) {
  const Harness harness(chain());
  harness.set_size(small);
  for (int i = 0; i < 30; ++i)
    ASSERT_EQ(gst_harness_push(harness, marked_frame(small, {10 * i, 20, 16, 30}, i)), GST_FLOW_OK);
  gst_harness_push_event(harness, gst_event_new_eos());
  while (GST_EVENT_TYPE(Ref<GstEvent>(gst_harness_pull_event(harness)).get()) != GST_EVENT_EOS) {
  }
  ASSERT_EQ(gst_harness_buffers_in_queue(harness), 30);
  for (int i = 0; i < 30; ++i) {
    const auto result = harness.pull_result();
    EXPECT_EQ(result.frame, i);
    EXPECT_NEAR(result.time.count(), i * 0.04, 1e-9);
    EXPECT_NEAR(only_box(result).left, 10 * i, 1);
  }
}

TEST(Infer, FollowsChangesOfSize) {
  const Harness harness(chain());
  const std::array<Size, 4> sizes{{{640, 480}, {1280, 720}, {361, 641}, {640, 480}}};
  for (const Size size : sizes) {
    harness.set_size(size);
    gst_harness_push(harness, marked_frame(size, {100, 200, 240, 120}));
  }
  for (const Size size : sizes) {
    const auto result = harness.pull_result();
    EXPECT_EQ(result.size, size);
    EXPECT_THAT(only_box(result), is_near({100, 200, 340, 320}, 1));
  }
}

TEST(Infer, FlushAbandonsFramesAndKeepsTheCapsThatWaited) {
  const Harness harness(chain());
  Blockage blockage(harness);
  harness.set_size(small);
  gst_harness_push(harness, marked_frame(small, {}));
  blockage.await();
  const Size large{640, 360};
  gst_harness_push_event(harness,
                         gst_event_new_caps(Ref<GstCaps>(gst_caps_from_string(rgb_caps(large).c_str())).get()));
  auto pusher = std::async(std::launch::async, [&] {
    GstFlowReturn flow = GST_FLOW_OK;
    while (flow == GST_FLOW_OK) flow = gst_harness_push(harness, marked_frame(large, {}));
    return flow;
  });
  gst_harness_push_event(harness, gst_event_new_flush_start());
  EXPECT_EQ(pusher.get(), GST_FLOW_FLUSHING);
  blockage.release();
  gst_harness_push_event(harness, gst_event_new_flush_stop(TRUE));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_harness_push_event(harness, gst_event_new_segment(&segment));
  ASSERT_EQ(gst_harness_push(harness, marked_frame(large, {400, 200, 50, 50})), GST_FLOW_OK);
  EXPECT_THAT(only_box(harness.pull_result()), is_near({400, 200, 450, 250}, 1));
  const Ref<GstCaps> caps(gst_pad_get_current_caps(static_cast<GstHarness*>(harness)->sinkpad));
  EXPECT_THAT(Ref<gchar>(gst_caps_to_string(caps.get())).get(), HasSubstr("width=(int)640"));
}

TEST(Infer, DropsAndCountsLiveFramesInsteadOfBlocking) {
  const Harness harness(chain(), true);
  Blockage blockage(harness);
  harness.set_size(small);
  gst_harness_push(harness, marked_frame(small, {}));
  blockage.await();
  const int frames = 20 + (4 * usable_cpus());
  for (int i = 1; i <= frames; ++i) ASSERT_EQ(gst_harness_push(harness, marked_frame(small, {}, i)), GST_FLOW_OK);
  blockage.release();
  gst_pad_peer_query(static_cast<GstHarness*>(harness)->srcpad, Ref<GstQuery>(gst_query_new_drain()).get());
  const guint passed = gst_harness_buffers_in_queue(harness);
  constexpr int burst = 8;
  EXPECT_LE(passed, 2 + burst + (2 * usable_cpus()));
  for (guint64 expected = 1; expected <= frames + 1 - passed; ++expected) {
    guint64 dropped = 0;
    gst_message_parse_qos_stats(harness.await(GST_MESSAGE_QOS).get(), nullptr, nullptr, &dropped);
    ASSERT_EQ(dropped, expected);
  }
}

TEST(Infer, AddsItsMeasuredTimeToTheLatency) {
  const Harness harness(chain(), true);
  gst_harness_set_upstream_latency(harness, GST_SECOND);
  harness.set_size(small);
  gst_harness_push(harness, marked_frame(small, {}));
  const auto timing = harness.pull_result().timing;
  EXPECT_TRUE(harness.await(GST_MESSAGE_LATENCY));
  EXPECT_GT(std::chrono::nanoseconds(gst_harness_query_latency(harness) - GST_SECOND), timing.sampling + timing.engine);
}

TEST(Infer, ReadsPaddedPlanesByTheBuffersOwnLayout) {
  const Harness harness(chain());
  gst_harness_set_src_caps_str(harness,
                               "video/x-raw,format=NV12,width=1920,height=1080,framerate=25/1,colorimetry=bt709");
  constexpr gsize stride = 2048;
  std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{0, stride * 1088};
  std::array<gint, GST_VIDEO_MAX_PLANES> strides{stride, stride};
  std::vector<std::uint8_t> bytes(offsets[1] * 3 / 2, 63);
  for (gsize i = offsets[1]; i < bytes.size(); ++i) {
    const gsize x = i % stride;
    const gsize y = 2 * ((i - offsets[1]) / stride);
    const bool red = x >= 1920 || y >= 1080 || (x >= 300 && x < 900 && y >= 600 && y < 960);  // the padding too
    bytes[i] = red ? std::array{102, 240}[i % 2] : 128;
  }
  GstBuffer* frame = gst_buffer_new_memdup(bytes.data(), bytes.size());
  gst_buffer_add_video_meta_full(frame, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_NV12, 1920, 1080, 2, offsets.data(),
                                 strides.data());
  gst_harness_push(harness, frame);
  EXPECT_THAT(only_box(harness.pull_result()), is_near({300, 600, 900, 960}, 1));
}

TEST(Infer, SamplesEveryFormatThatItAccepts) {
  const Ref<GstCaps> accepted(sampled_video_caps());
  const GValue* formats = gst_structure_get_value(gst_caps_get_structure(accepted.get(), 0), "format");
  ASSERT_GT(gst_value_list_get_size(formats), 30);
  for (guint i = 0; i < gst_value_list_get_size(formats); ++i) {
    const std::string name = g_value_get_string(gst_value_list_get_value(formats, i));
    const Harness harness("videoconvert dither=none ! video/x-raw,format=" + name + " ! identity");
    harness.set_size({37, 21});
    gst_harness_push(harness, marked_frame({37, 21}, {20, 0, 17, 10}));
    const auto frame = harness.pull();
    GstVideoInfo info;
    gst_video_info_from_caps(&info,
                             Ref<GstCaps>(gst_pad_get_current_caps(static_cast<GstHarness*>(harness)->sinkpad)).get());
    const Image image = map_image(frame.get(), info, {{37, 21}});
    std::array<float, 12> planes{};
    sample(image, fit_view(image.geometry, {2, 2}, Fit::stretch, Align::center), {},
           dense_tensor("", fovea::ElementType::f32, {1, 3, 2, 2}, planes.data()));
    if (GST_VIDEO_INFO_IS_GRAY(&info)) {
      EXPECT_THAT(planes, testing::Pointwise(testing::FloatNear(3), {0, 76, 0, 0, 0, 76, 0, 0, 0, 76, 0, 0})) << name;
    } else {
      EXPECT_THAT(planes, testing::Pointwise(testing::FloatNear(3), {0, 255, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})) << name;
    }
  }
}

TEST(Infer, RefusesHugeFramesAndShortBuffers) {
  const Harness harness(chain());
  harness.set_size(small);
  EXPECT_EQ(gst_harness_push(harness, gst_buffer_new_allocate(nullptr, 10, nullptr)), GST_FLOW_ERROR);
  EXPECT_THAT(error_of(harness.await(GST_MESSAGE_ERROR).get())->message, HasSubstr("10 bytes"));
  gst_harness_push_event(harness,
                         gst_event_new_caps(Ref<GstCaps>(gst_caps_from_string(rgb_caps({16385, 2}).c_str())).get()));
  EXPECT_THAT(error_of(harness.await(GST_MESSAGE_ERROR).get())->message, HasSubstr("limit of 16384"));
}

TEST(Infer, FailsToStartWithABadSetting) {
  EXPECT_THAT(Pipeline("videotestsrc ! foveainfer model=absent.onnx ! fakesink").run(),
              HasSubstr("absent.onnx is not a file"));
  EXPECT_THAT(Pipeline("videotestsrc ! foveadetect input-order=brg model=" + model("marker") + " ! fakesink").run(),
              HasSubstr("'brg' is not known"));
}

TEST(Infer, StopsAndStartsAgainWithFramesInFlight) {
  Pipeline pipeline("videotestsrc num-buffers=40 ! foveadetect name=last model=" + model("yolox"));
  for (int round = 0; round < 10; ++round) {
    pipeline.set_state(round % 2 == 0 ? GST_STATE_PAUSED : GST_STATE_PLAYING);
    pipeline.set_state(GST_STATE_NULL);
  }
  pipeline.take_results();
  EXPECT_EQ(pipeline.run(), "");
  EXPECT_EQ(pipeline.take_results().size(), 40);
}

TEST(Infer, KeepsGoingWhileDownstreamHoldsEveryOutput) {
  const Harness harness("foveainfer model=" + model("yolox"));
  harness.set_size(small);
  for (int i = 0; i < 50; ++i) gst_harness_push(harness, marked_frame(small, {}, i));
  for (int i = 0; i < 50; ++i) EXPECT_EQ(find_meta<JobsMeta>(harness.pull().get())->entries.size(), 1);
}

}  // namespace
}  // namespace fovea::gst
