#include "framework/support/secrets.hpp"
#include "framework/support/timeline.hpp"
#include "tests/support/common.hpp"

namespace fovea {
namespace {

TEST(Secrets, AreHiddenWhereverAnAddressHoldsThem) {
  EXPECT_EQ(hide_secrets("rtsp://admin:a@b:c/d#e !@host:554/x"), "rtsp://admin:***@host:554/x");
  EXPECT_EQ(hide_secrets("a http://key@one/ and rtsp://u:p@two/"), "a http://***@one/ and rtsp://u:***@two/");
  EXPECT_EQ(hide_secrets("http://host/v?u=admin&k=s3 failed"), "http://host/v?u=***&k=*** failed");
  EXPECT_EQ(hide_secrets("rtsp://host/user=a&password=s3&channel=1"), "rtsp://host/user=a&password=***&channel=1");
  EXPECT_EQ(hide_secrets("rtspsrc user-pw=\"s 3\" latency=5"), "rtspsrc user-pw=\"***\" latency=5");
  EXPECT_EQ(hide_secrets("cannot read admin:s@3@host/a"), "cannot read admin:***@host/a");
  EXPECT_EQ(hide_secrets("= user-pw = s3 pw="), "= user-pw = *** pw=***");
  EXPECT_EQ(hide_secrets("assumed: input.fit=crop for me@home.mp4"), "assumed: input.fit=crop for me@home.mp4");
}

TEST(Timeline, GoesOnOverRepeatedMissingAndEarlierStamps) {
  Timeline timeline;
  std::vector<double> times{-1};
  for (const double stamp : {0.0, 2.0, 2.0, 3.0, -1.0, 5.0, 0.0, 0.5}) {
    const auto given = stamp < 0 ? std::nullopt : std::optional(Seconds(stamp));
    times.push_back(timeline.next(given, Seconds(times.back() + 1)).count());
  }
  EXPECT_THAT(times, testing::ElementsAre(-1, 0, 2, 3, 4, 5, 6, 7, 7.5));
  EXPECT_EQ(timeline.jumps(), 2);
}

TEST(Timeline, StaysNearTheArrivalsOfACamera) {
  Timeline timeline(Seconds(2));
  timeline.restart();
  EXPECT_EQ(timeline.next(Seconds(900), Seconds(1)).count(), 1);
  EXPECT_EQ(timeline.next(Seconds(901), Seconds(1.5)).count(), 2);
  EXPECT_EQ(timeline.next(Seconds(5000), Seconds(3)).count(), 3);
  timeline.restart();
  EXPECT_EQ(timeline.next(Seconds(0), Seconds(60)).count(), 60);
  EXPECT_EQ(timeline.jumps(), 1);
}

}  // namespace
}  // namespace fovea
