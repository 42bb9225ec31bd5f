#include <gtest/gtest.h>

#include <random>

#include "framework/tracking/answers.hpp"
#include "tests/support/tracked_scene.hpp"

namespace fovea {
namespace {

using Counts = std::pair<std::int64_t, std::int64_t>;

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

TEST(Counting, AWobbleOnTheLineAndThenACrossingIsOne) {
  std::vector<float> heights{470, 475, 480, 485, 490, 495};
  for (int i = 0; i < 40; ++i) heights.push_back(i % 4 < 2 ? 498 : 502);
  heights.insert(heights.end(), {505, 510, 515, 520, 525, 530});
  EXPECT_EQ(Scene().count(heights), Counts(1, 1));
}

TEST(Counting, AnExcursionOfOneFrameIsNone) {
  EXPECT_EQ(Scene().count({490, 490, 490, 490, 490, 520, 490, 490, 490, 490}), Counts(0, 0));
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
