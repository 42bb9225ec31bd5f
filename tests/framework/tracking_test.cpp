#include <gtest/gtest.h>
#include <malloc.h>

#include <random>

#include "framework/tracking/answers.hpp"
#include "framework/tracking/tracks.hpp"
#include "framework/wire/publisher.hpp"
#include "framework/wire/subscriber.hpp"
#include "framework/zones/zones.hpp"
#include "plugins/elements.hpp"

namespace fovea {
namespace {

const FrameGeometry geometry{{1000, 1000}};

Object at(float x, float y, float score = 0.9F, const std::string& label = "person") {
  return {.box = {x - 40, y - 80, x + 40, y}, .score = score, .label = label};
}

// A tracker, and a line along y = 500.
struct Scene {
  Tracks tracks{Settings(track_keys())};
  Zones zones{Settings(zone_keys(), {{"lines", "door=0 0.5 1 0.5"}, {"zones", "yard=0 0.5 1 0.5 1 1 0 1"}})};

  FrameResult step(int frame, std::vector<Object> objects, std::vector<Object> weak = {}) {
    FrameResult result{{.objects = std::move(objects), .weak = std::move(weak)}, "a", frame, Seconds(frame / 25.0)};
    tracks.follow(result, geometry);
    zones.judge(result, geometry);
    return result;
  }

  // The crossings and the entries of one object with its foot at these heights.
  std::pair<std::int64_t, std::int64_t> count(const std::vector<float>& heights) {
    FrameResult last;
    for (int frame = 0; const float y : heights) last = step(frame++, {at(500, y)});
    return {last.counters[0].total().in + last.counters[0].total().out, last.counters[1].total().in};
  }
};

double best_sum(const std::vector<Pairing>& all, int row, unsigned used) {
  if (row == 6) return 0;
  double best = best_sum(all, row + 1, used);
  for (const Pairing& each : all) {
    const unsigned bit = 1U << static_cast<unsigned>(each.column);
    if (each.row == row && (used & bit) == 0) best = std::max(best, each.gain + best_sum(all, row + 1, used | bit));
  }
  return best;
}

TEST(Tracking, TheMatchingIsTheBestOfAll) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  for (int round = 0; round < 300; ++round) {
    std::vector<Pairing> all;
    for (int cell = 0; cell < 30; ++cell) {
      if (random() % 3 != 0) all.push_back({cell / 5, cell % 5, 1.0 + static_cast<double>(random() % 9)});
    }
    auto columns = best_matching(6, 5, all);
    double sum = 0;
    for (const Pairing& each : all) sum += columns[each.row] == each.column ? each.gain : 0;
    ASSERT_EQ(sum, best_sum(all, 0, 0));
    std::erase(columns, unmatched);
    std::ranges::sort(columns);
    ASSERT_EQ(std::ranges::adjacent_find(columns), columns.end());
  }
}

TEST(Tracking, OneIdOverRandomDrops) {
  Scene scene;
  std::minstd_rand random(2);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  for (int frame = 0; frame < 200; frame += frame < 2 ? 1 : 1 + static_cast<int>(random() % 12)) {
    const auto result = scene.step(frame, {at(50 + (4 * static_cast<float>(frame)), 300)});
    EXPECT_EQ(result.objects.at(0).track, frame > 0 ? 1 : 0);
  }
}

TEST(Tracking, AStandingObjectKeepsItsIdAndLabelThroughFlickerAndWeakBoxes) {
  Scene scene;
  for (int frame = 0; frame < 500; ++frame) {
    const bool is_weak = frame % 100 > 70;
    const Object seen = at(300, 300, is_weak ? 0.2F : 0.8F, frame % 3 == 2 ? "truck" : "car");
    const auto result = is_weak ? scene.step(frame, {}, {seen}) : scene.step(frame, {seen});
    ASSERT_EQ(result.objects.size(), 1);
    EXPECT_FALSE(result.objects[0].predicted);
    if (frame <= 2) continue;
    EXPECT_EQ(std::tie(result.objects[0].track, result.objects[0].label), std::tuple(1, "car"));
  }
}

TEST(Tracking, EmbeddingsKeepApartTwoWhoMeetAndTurnBack) {
  Scene scene;
  FrameResult result;
  for (int frame = 0; frame < 60; ++frame) {
    const float away = 4 * static_cast<float>(std::abs(frame - 30));
    std::vector both{at(500 - away, 300), at(500 + away, 300)};
    both[0].attached.embeddings = {{{1, 0}}};
    both[1].attached.embeddings = {{{0, 1}}};
    result = scene.step(frame, both);
  }
  EXPECT_EQ(result.objects.at(0).track, 1);
  EXPECT_EQ(result.objects.at(1).track, 2);
}

TEST(Tracking, AHundredThousandShortTracksLeaveNothingBehind) {
  Scene scene;
  wire::Publisher::Channel channel(
      wire::Publisher::open(Settings(gst::zmq_sink_type().keys, {{"endpoint", "inproc://a"}})), "a");
  wire::Subscriber subscriber("inproc://a", Settings(wire::client_keys()));
  subscriber.subscribe(wire::topic(wire::result_kind));
  size_t early = 0;
  std::int64_t ended = 0;
  for (int frame = 0; frame < 3000; ++frame) {
    std::vector<Object> objects;
    for (int i = 0; i < 100 && frame % 3 < 2; ++i)
      objects.push_back(at(static_cast<float>(50 + (i % 10 * 100)), static_cast<float>(90 + (i - (i % 10)) * 10), 1));
    FrameResult result = scene.step(60 * frame, objects);
    result.size = geometry.stored;
    channel.send(wire::Result{std::move(result)});
    while (const auto message = subscriber.receive())
      ended += std::ranges::count(std::get<wire::Result>(message->body).result.events, "track_end", &Event::kind);
    if (frame == 299) early = mallinfo2().uordblks;
  }
  EXPECT_EQ(ended, 100'000);
  EXPECT_LE(mallinfo2().uordblks, early + 200'000);
}

TEST(Counting, AWobbleOnTheLineAndThenACrossingIsOne) {
  std::vector<float> heights{470, 475, 480, 485, 490, 495};
  for (int i = 0; i < 40; ++i) heights.push_back(i % 4 < 2 ? 498 : 502);
  heights.insert(heights.end(), {505, 510, 515, 520, 525, 530});
  EXPECT_EQ(Scene().count(heights), std::pair(1L, 1L));
}

TEST(Counting, AnExcursionOfOneFrameIsNone) {
  EXPECT_EQ(Scene().count({490, 490, 490, 490, 490, 520, 490, 490, 490, 490}), std::pair(0L, 0L));
}

TEST(Counting, UnconfirmedBoxesAreNone) {
  Scene scene;
  for (int frame = 0; frame < 200; ++frame) {
    const auto result =
        scene.step(frame, {at(static_cast<float>(50 + (frame * 370 % 900)), frame % 2 == 0 ? 480 : 520, 0.6F)});
    ASSERT_TRUE(result.events.empty());
  }
}

TEST(Tracking, AnswersAreWeighedByTheirViews) {
  Answers answers;
  answers.add({.classes = {{0, 0.9F, "red"}}, .texts = {{"AB1", 0.9F}}}, 1);
  answers.add({.classes = {{1, 0.8F, "blue"}}, .texts = {{"A81", 0.8F}}}, 3);
  const Findings all = answers.combined();
  EXPECT_EQ(all.classes.at(0).label, "blue");
  EXPECT_FLOAT_EQ(all.classes[0].score, 0.6F);
  EXPECT_EQ(all.texts.at(0).text, "A81");
}

}  // namespace
}  // namespace fovea
