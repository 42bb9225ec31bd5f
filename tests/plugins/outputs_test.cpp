#include <gst/analytics/analytics.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include "framework/support/error.hpp"
#include "framework/video/packet_ring.hpp"
#include "framework/wire/message.hpp"
#include "framework/wire/publisher.hpp"
#include "framework/wire/subscriber.hpp"
#include "plugins/elements.hpp"
#include "tests/support/elements.hpp"
#include "tests/support/tracked_scene.hpp"

namespace fovea::gst {
namespace {

TEST(Track, LinksStandardDetectionsToTheirTracks) {
  const Harness harness("foveatrack pictures=false");
  harness.set_size({320, 240});
  Ref<GstBuffer> last;
  for (int number = 0; number < 4; ++number) {
    GstBuffer* frame = marked_frame({320, 240}, {10, 10, 40, 40}, number);
    GstAnalyticsODMtd detection;
    gst_analytics_relation_meta_add_od_mtd(gst_buffer_add_analytics_relation_meta(frame), g_quark_from_string("cat"),
                                           10, 10, 40, 40, 0.9F, &detection);
    ASSERT_EQ(gst_harness_push(harness, frame), GST_FLOW_OK);
    last = harness.pull();
  }
  GstAnalyticsTrackingMtd track;
  ASSERT_TRUE(gst_analytics_relation_meta_get_direct_related(
      gst_buffer_get_analytics_relation_meta(last.get()), 0, GST_ANALYTICS_REL_TYPE_RELATE_TO,
      gst_analytics_tracking_mtd_get_mtd_type(), nullptr, &track));
  guint64 id = 0;
  gst_analytics_tracking_mtd_get_info(&track, &id, nullptr, nullptr, nullptr);
  EXPECT_EQ(id, 1);
}

// For the sanitizers: odd sizes, with boxes and labels against the frame's edges.
TEST(Outputs, AllWriteFromOneTee) {
  const ScratchFolder folder;
  const auto path = folder.path().string();
  Pipeline pipeline(fmt::format(
      "videotestsrc pattern=red num-buffers=12 ! video/x-raw,format=I420,width=67,height=45 ! foveadetect model={} ! "
      "foveatrack ! "
      "foveazones zones=\"z=0 0 1 0 1 1\" ! foveaoverlay blur=nothing ! tee name=t ! queue ! foveavideosink "
      "location={}/a.mkv "
      "t. ! queue ! foveajpegsink location={}/j objects=all t. ! queue ! foveazmqsink endpoint=inproc://test",
      model("small_marker"), path, path));
  EXPECT_EQ(pipeline.run(), "");
  EXPECT_GT(fs::file_size(folder.path() / "a.mkv"), 0);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path() / "j"), {}), 12);
}

TEST(Wire, NoCutOrChangedByteMakesAnUnsoundResult) {
  FrameResult result{{.objects = {{.box = {1, 2, 8, 9}, .label = "a", .points = {{1, 2}}, .track = 3}}}, "s", 5};
  result.size = {10, 10};
  result.objects[0].mask = Mask{{2, 1}, std::make_shared<const std::vector<float>>(2, 1.0F), {}, {1, 2, 8, 9}};
  result.events = {{.kind = "track_end", .record = TrackRecord{.path = {{1, 2}}}}};
  const auto bytes = wire::encode(wire::Message{"s", "o", 1, wire::Result{result}});
  const auto line_of = [](const std::string& sent) {
    const auto message = wire::decode_message(sent);
    const auto* got = std::get_if<wire::Result>(&message.body);
    return got != nullptr ? json_line(got->result) : "";
  };
  EXPECT_EQ(line_of(bytes), json_line(result));
  int refused = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    for (const auto& changed :
         {bytes.substr(0, at), std::string(bytes).replace(at, 1, "\x7f"), std::string(bytes).replace(at, 1, "\xff")}) {
      try {
        EXPECT_EQ(line_of(changed).find("nan"), std::string::npos);
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GE(refused, bytes.size());
}

TEST(PacketRing, KeepsWhatIsHeldWithinItsSizeAndTimeGoesOn) {
  PacketRing ring(1000, false);
  const auto add = [&](int number) {
    return ring.add({.key = number % 10 == 0, .bytes = std::string(20, 'x')}, Seconds(0.04 * (number % 30)));
  };
  PacketPtr held;
  for (int number = 0; number < 45; ++number) {
    const auto packet = add(number);
    EXPECT_NEAR(packet->time.count(), 0.04 * number, 1e-9);
    if (number == 13) held = packet;
  }
  EXPECT_EQ(ring.needed(nullptr, *held).size(), 4);
  EXPECT_EQ(ring.needed(held.get(), *ring.newest()).size(), 31);
  for (int number = 45; number < 75; ++number) add(number);
  EXPECT_EQ(ring.needed(held.get(), *ring.newest()).size(), 5);
}

TEST(Tracking, AHundredThousandShortTracksLeaveNothingBehind) {
  Scene scene;
  wire::Publisher::Channel channel(wire::Publisher::open(Settings(zmq_sink_type().keys, {{"endpoint", "inproc://a"}})),
                                   "a");
  wire::Subscriber subscriber("inproc://a", Settings(wire::client_keys()));
  subscriber.subscribe(wire::topic(wire::result_kind));
  size_t early = 0;
  std::int64_t ended = 0;
  for (int frame = 0; frame < 3000; ++frame) {
    std::vector<Object> objects;
    for (int i = 0; i < 100 && frame % 3 < 2; ++i)
      objects.push_back(at(static_cast<float>(50 + (i % 10 * 100)), static_cast<float>(90 + (i - (i % 10)) * 10), 1));
    FrameResult result = scene.step(60 * frame, objects);
    result.size = scene.geometry.stored;
    channel.send(wire::Result{std::move(result)});
    while (const auto message = subscriber.receive())
      ended += std::ranges::count(std::get<wire::Result>(message->body).result.events, "track_end", &Event::kind);
    if (frame == 299) early = mallinfo2().uordblks;
  }
  EXPECT_EQ(ended, 100'000);
  EXPECT_LE(mallinfo2().uordblks, early + 200'000);
}

}  // namespace
}  // namespace fovea::gst
