// The accounts are given a made-up clock, so nothing here depends on the machine's speed.
#include "framework/model/shares.hpp"

#include <algorithm>

#include "tests/support/common.hpp"

namespace fovea {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

struct Load {
  Group group;
  int job_ms;
  int priority = 0;
  int from_ms = 0;  // it has endless work from then on
};

// The percentage of the device that each load gets in the three seconds from `window_ms`.
std::vector<double> simulate(int cores, const std::vector<Load>& loads, int window_ms = 0) {
  struct Running {
    size_t load;
    Shares::Claim claim;
    int end = -1;
  };
  constexpr int length = 3000;
  Shares shares(cores);
  std::vector<Shares::Account*> accounts;
  std::ranges::transform(loads, std::back_inserter(accounts),
                         [&](const Load& load) { return shares.join(load.group); });
  std::vector<Running> running(cores);
  std::vector<double> used(loads.size());
  for (int now = 0; now < window_ms + length; ++now) {
    shares.advance(Clock::time_point(std::chrono::milliseconds(now)));
    for (auto& core : running) {
      if (core.end == now)
        shares.end(accounts[core.load], core.claim, std::chrono::milliseconds(loads[core.load].job_ms));
      const bool is_free = core.end <= now;
      for (size_t i = 0; i < loads.size() && is_free; ++i) {
        const auto claim = now >= loads[i].from_ms ? Shares::claim(accounts[i], loads[i].priority) : std::nullopt;
        if (claim && (core.end <= now || *claim > core.claim)) core = {i, *claim, now + loads[i].job_ms};
      }
      if (core.end > now && is_free) shares.start(accounts[core.load], core.claim);
      if (core.end > now && now >= window_ms) used[core.load] += 100.0 / cores / length;
    }
  }
  return used;
}

TEST(Shares, HoldWhateverTheLengthsOfTheJobs) {
  for (const int cores : {1, 2, 8}) {
    for (const int window : {0, 1700}) {
      EXPECT_THAT(simulate(cores, {{{"a", 70}, 3}, {{"b", 30}, 40}}, window), Pointwise(DoubleNear(2), {70, 30}));
      EXPECT_THAT(simulate(cores, {{{"a", 70}, 40}, {{"b", 30}, 3, 255}}, window), Pointwise(DoubleNear(2), {70, 30}));
    }
  }
}

TEST(Shares, AreLimitsOnAnIdleDeviceAndCannotBeSavedUp) {
  EXPECT_THAT(simulate(2, {{{"a", 30}, 10}}), Pointwise(DoubleNear(1.5), {30}));
  EXPECT_THAT(simulate(2, {{{"a", 30}, 10, 0, 60'000}}, 60'000), Pointwise(DoubleNear(1.5), {30}));
}

TEST(Shares, LendOnlyTimeThatNobodyWants) {
  EXPECT_THAT(simulate(2, {{{"a", 30, true}, 10}}), Pointwise(DoubleNear(0.1), {100}));
  EXPECT_THAT(simulate(2, {{{"a", 30, true}, 10, 255}, {{"b", 60}, 7}}), Pointwise(DoubleNear(2), {40, 60}));
  EXPECT_THAT(simulate(2, {{{"a", 30, true}, 10}, {{"b", 10, true}, 7, 0, 5000}}, 5000),
              Pointwise(DoubleNear(2), {75, 25}));
  EXPECT_THAT(simulate(2, {{{"a", 30, true}, 10}, {{}, 7}}), Pointwise(DoubleNear(2), {30, 70}));
}

TEST(Shares, MustAgreeAndAddUp) {
  Shares shares(2);
  Shares::Account* first = shares.join({"a", 70});
  EXPECT_EQ(shares.join({"a", 70}), first);
  EXPECT_THAT([&] { shares.join({"a", 60}); }, refuses("a share of 70 without borrowing elsewhere"));
  EXPECT_THAT([&] { shares.join({"b", 40}); }, refuses("add up to 110"));
  EXPECT_THAT([&] { shares.join({"b", 0.3}); }, refuses("from 1 to 100 percent"));
  Shares::leave(first);
  Shares::leave(first);
  EXPECT_NE(shares.join({"b", 100}), nullptr);
}

}  // namespace
}  // namespace fovea
