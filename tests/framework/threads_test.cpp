// The parts of the outputs that several threads use at once, also for ThreadSanitizer.
#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "framework/post/courier.hpp"
#include "framework/support/error.hpp"
#include "framework/support/worker.hpp"
#include "framework/video/packet_ring.hpp"

namespace fovea {
namespace {

TEST(Threads, AWorkerRefusesWhatItHasNoRoomFor) {
  std::promise<void> gate;
  std::vector<int> done;
  Worker worker;
  ASSERT_TRUE(worker.post([opened = gate.get_future().share()] { opened.wait(); }, 10, 25));
  for (int job = 0; job < 5; ++job) EXPECT_EQ(worker.post([&done, job] { done.push_back(job); }, 10, 25), job < 2);
  gate.set_value();
  ASSERT_TRUE(worker.drain());
  EXPECT_EQ(done, std::vector({0, 1}));
}

TEST(Threads, AListenerThatComesLateMissesNoPacket) {
  const auto ring = std::make_shared<PacketRing>(1'000'000, true);
  const PacketPtr first = ring->add({.key = true}, std::nullopt);
  auto adding = std::async(std::launch::async, [&] {
    for (int number = 1; number < 2000; ++number) ring->add({.key = number % 10 == 0}, std::nullopt);
  });
  std::int64_t next = 0;
  Worker worker;
  const auto listening = ring->listen(
      [&](const PacketPtr& packet) { worker.post([&next, packet] { EXPECT_EQ(packet->number, next++); }, 0, 0); });
  adding.wait();
  ASSERT_TRUE(worker.drain());
  EXPECT_EQ(next, 2000);
}

std::atomic<int> taken = 0;

// It stands in for a receiver that is away at first.
struct LateRoute final : Route {
  [[nodiscard]] std::string name() const override { return "a test"; }
  void deliver(std::deque<Letter>& letters) override {
    if (!letters.empty() && std::exchange(is_away, false)) throw Error("it is away");
    taken += static_cast<int>(std::exchange(letters, {}).size());
  }
  bool is_away = true;
};

TEST(Threads, ACourierBringsAllThatSeveralStreamsPost) {
  const Settings settings(courier_keys());
  Courier courier({[](const Settings&) -> std::unique_ptr<Route> { return std::make_unique<LateRoute>(); }, settings});
  const auto stream = [&] {
    for (int letter = 0; letter < 500; ++letter) EXPECT_EQ(courier.post({"a", "cross", "{}"}, false), 0);
    courier.flush();
  };
  auto other = std::async(std::launch::async, stream);
  stream();
  other.get();
  EXPECT_EQ(taken, 1000);
}

}  // namespace
}  // namespace fovea
