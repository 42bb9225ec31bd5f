#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "framework/support/system.hpp"

namespace fovea {

// Runs jobs in order on a thread of its own, so that whoever posts them never waits.
class Worker {
 public:
  Worker();
  // Lets the jobs finish, but abandons a thread that is stuck in one. Jobs must therefore own all that they use.
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // The job holds about `bytes`, and must not throw. It is refused if those that wait hold more than `limit`.
  bool post(std::function<void()> job, size_t bytes, size_t limit);
  // Waits until all jobs are done. Returns false, and from then on at once, if none ends for ten seconds.
  bool drain();

 private:
  struct State;

  std::shared_ptr<State> state_;
  std::thread thread_;
};

}  // namespace fovea
