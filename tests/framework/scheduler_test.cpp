#include "framework/model/scheduler.hpp"

#include <atomic>
#include <functional>
#include <latch>

#include <set>
#include "framework/support/system.hpp"
#include "tests/support/common.hpp"

namespace fovea {
namespace {

class Call final : public Task {
 public:
  explicit Call(std::function<void()> action, bool ready = true) : action_(std::move(action)), ready_(ready) {}
  void set_ready() { ready_ = true; }
  [[nodiscard]] bool ready() const override { return ready_; }
  void run(Others /*others*/, const Placement& /*placement*/) noexcept override { action_(); }

 private:
  std::function<void()> action_;
  std::atomic<bool> ready_;
};

TEST(Scheduler, GivesStreamsTurns) {
  const auto scheduler = std::make_shared<Scheduler>(1);
  std::latch queued(1);
  std::latch done(5);
  std::string order;
  Scheduler::Lane busy(scheduler);
  Scheduler::Lane quiet(scheduler);
  const auto note = [&](char letter) {
    return std::make_shared<Call>([&, letter] {
      queued.wait();
      order += letter;
      done.count_down();
    });
  };
  for (const char letter : {'a', 'b', 'c'}) busy.submit({note(letter)});
  for (const char letter : {'X', 'Y'}) quiet.submit({note(letter)});
  queued.count_down();
  done.wait();
  EXPECT_THAT(order, testing::AnyOf("aXbYc", "XaYbc"));
}

TEST(Scheduler, RunsOneStreamOnAllThreads) {
  std::latch together(4);
  std::atomic<int> ran = 0;
  {
    Scheduler::Lane lane(std::make_shared<Scheduler>(3));
    EXPECT_GT(lane.depth(), 3);
    for (int i = 0; i < 3; ++i) {
      lane.submit({std::make_shared<Call>([&] {
        together.arrive_and_wait();
        ++ran;
      })});
    }
    together.arrive_and_wait();
  }
  EXPECT_EQ(ran, 3);  // the lane has waited for them
}

TEST(Scheduler, PassesOverAStreamWhoseModelIsCompiling) {
  const auto scheduler = std::make_shared<Scheduler>(1);
  std::latch first(1);
  std::latch second(1);
  Scheduler::Lane compiling(scheduler);
  Scheduler::Lane running(scheduler);
  const auto late = std::make_shared<Call>([&] { second.count_down(); }, false);
  const auto withdrawn = std::make_shared<Call>([] { ADD_FAILURE(); }, false);
  compiling.submit({withdrawn});
  compiling.submit({late});
  running.submit({std::make_shared<Call>([&] { first.count_down(); })});
  first.wait();
  EXPECT_TRUE(compiling.withdraw(*withdrawn));
  late->set_ready();
  scheduler->wake();
  second.wait();
  EXPECT_FALSE(compiling.withdraw(*late));
}

// Notes the letters of each batch, and a space after it.
class LetterTask final : public Task {
 public:
  LetterTask(char letter, size_t batch, std::string& order, std::latch& done)
      : letter_(letter), batch_(batch), order_(order), done_(done) {}

  [[nodiscard]] bool ready() const override { return true; }
  [[nodiscard]] Batching batching() const override { return {&order_, batch_}; }
  void run(Others others, const Placement& /*placement*/) noexcept override {
    order_ += letter_;
    for (const auto& other : others) order_ += static_cast<const LetterTask&>(*other).letter_;
    order_ += ' ';
    done_.count_down(1 + std::ssize(others));
  }

 private:
  char letter_;
  size_t batch_;
  std::string& order_;
  std::latch& done_;
};

// The order in which one core runs what the streams submit while it is busy.
std::string order_of(const std::vector<std::pair<Placement, std::string>>& streams, size_t batch = 1) {
  std::ptrdiff_t count = 0;
  for (const auto& stream : streams) count += std::ssize(stream.second);
  std::string order;
  std::latch busy(1);
  std::latch queued(1);
  std::latch done(count);
  const auto scheduler = std::make_shared<Scheduler>(1);
  std::list<Scheduler::Lane> lanes;
  lanes.emplace_back(scheduler).submit({std::make_shared<Call>([&] {
    busy.count_down();
    queued.wait();
  })});
  busy.wait();
  for (const auto& [placement, letters] : streams) {
    lanes.emplace_back(scheduler, placement);
    for (const char letter : letters) lanes.back().submit({std::make_shared<LetterTask>(letter, batch, order, done)});
  }
  queued.count_down();
  done.wait();
  return order;
}

TEST(Scheduler, StartsTheHighestPriorityAfterTheRunningTask) {
  EXPECT_EQ(order_of({{{}, "abc"}, {{.priority = 1}, "m"}, {{.priority = 255}, "XY"}}), "X Y m a b c ");
}

TEST(Scheduler, GivesCamerasInAGroupEqualTurns) {
  const Placement group{.group = {"g", 50}};
  EXPECT_EQ(order_of({{group, "abcd"}, {group, "XY"}}), "a X b Y c d ");
}

TEST(Scheduler, FillsABatchFromAllCamerasOfOnePriority) {
  EXPECT_EQ(order_of({{{}, "abcd"}, {{}, "XY"}, {{.priority = 9}, "m"}}, 3), "m aXb Ycd ");
}

TEST(Scheduler, WakesForAGroupThatHasPaidItsDebt) {
  std::latch done(3);
  Scheduler::Lane lane(std::make_shared<Scheduler>(1), {.group = {"g", 10}});
  const auto slow = std::make_shared<Call>([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    done.count_down();
  });
  const auto start = Clock::now();
  lane.submit({slow, slow, slow});
  done.wait();
  EXPECT_GT(Clock::now() - start, std::chrono::milliseconds(200));  // a slow machine only makes it longer
}

TEST(Scheduler, KeepsALaneToItsCores) {
  const auto scheduler = std::make_shared<Scheduler>(3);
  std::latch done(20);
  std::mutex mutex;
  std::set<std::thread::id> threads;
  Scheduler::Lane lane(scheduler, {.cores = {2}});
  for (int i = 0; i < 20; ++i) {
    lane.submit({std::make_shared<Call>([&] {
      const std::scoped_lock lock(mutex);
      threads.insert(std::this_thread::get_id());
      done.count_down();
    })});
  }
  done.wait();
  EXPECT_EQ(threads.size(), 1);
  EXPECT_THAT([&] { Scheduler::Lane(scheduler, {.cores = {3}}); }, refuses("no core 3; it has 3"));
}

TEST(ThreadBudget, FollowsTheTightestControlGroup) {
  Scratch mount;
  mount.write("pod/cpu.max", "150000 100000\n");
  mount.write("pod/app/cpu.max", "max 100000\n");
  mount.write("old/cpu.cfs_quota_us", "300000\n");
  mount.write("old/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu_quota(mount.path(), "/pod/app"), 1.5);
  EXPECT_EQ(cpu_quota(mount.path(), "/old"), 3);
  EXPECT_GT(cpu_quota(mount.path(), "/"), 1e9);
}

}  // namespace
}  // namespace fovea
