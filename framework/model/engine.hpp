#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "framework/model/model_file.hpp"
#include "framework/model/scheduler.hpp"
#include "framework/support/system.hpp"

namespace fovea {

// A model compiled for one input size, with a pool of requests. It compiles on a thread of its own, so that neither a
// stream nor the device waits for it.
class Engine {
 public:
  // `file` and `scheduler` must outlive the engine.
  Engine(const ModelFile& file, Plan plan, Scheduler& scheduler);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // Compiling has ended, well or not.
  [[nodiscard]] bool ready() const { return ready_; }

  [[nodiscard]] Clock::time_point ready_since() const { return ready_since_; }

  // These wait until the engine is ready, and throw what compiling threw.
  [[nodiscard]] Network& network() const;
  // The request returns to the pool when released. This never blocks: borrowers keep the pool small by asking `scarce`.
  std::shared_ptr<Request> borrow();

  // Whether so many are lent that a finished job must not keep its own.
  [[nodiscard]] bool scarce() const { return lent_ > pool_size_; }
  [[nodiscard]] size_t lent() const { return lent_; }

 private:
  std::unique_ptr<Network> network_;  // this and the next two are written before ready_
  Clock::time_point ready_since_;
  std::exception_ptr failure_;
  std::atomic<bool> ready_ = false;
  size_t pool_size_;
  std::atomic<size_t> lent_ = 0;
  std::mutex mutex_;  // guards idle_
  std::vector<std::unique_ptr<Request>> idle_;
  std::thread compiler_;
};

}  // namespace fovea
