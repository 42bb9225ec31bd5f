#include "framework/model/scheduler.hpp"

#include <atomic>
#include <functional>
#include <latch>

#include "framework/support/system.hpp"
#include "tests/support/common.hpp"

namespace fovea {
namespace {

class Call final : public Task {
 public:
  explicit Call(std::function<void()> action, bool ready = true) : action_(std::move(action)), ready_(ready) {}
  void set_ready() { ready_ = true; }
  [[nodiscard]] bool ready() const override { return ready_; }
  void run() noexcept override { action_(); }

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
  for (const char letter : {'a', 'b', 'c'}) busy.submit(note(letter));
  for (const char letter : {'X', 'Y'}) quiet.submit(note(letter));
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
      lane.submit(std::make_shared<Call>([&] {
        together.arrive_and_wait();
        ++ran;
      }));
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
  compiling.submit(withdrawn);
  compiling.submit(late);
  running.submit(std::make_shared<Call>([&] { first.count_down(); }));
  first.wait();
  EXPECT_TRUE(compiling.withdraw(*withdrawn));
  late->set_ready();
  scheduler->wake();
  second.wait();
  EXPECT_FALSE(compiling.withdraw(*late));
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
