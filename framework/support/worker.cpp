#include "framework/support/worker.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

namespace fovea {

struct Worker::State {
  std::mutex mutex;                                           // guards all
  std::deque<std::pair<std::function<void()>, size_t>> jobs;  // the first may be running
  size_t bytes = 0;
  bool stopping = false;
  bool stuck = false;
  std::condition_variable has_job;
  std::condition_variable job_done;

  void work() {
    std::unique_lock lock(mutex);
    while (true) {
      has_job.wait(lock, [&] { return stopping || !jobs.empty(); });
      if (stopping) return;
      auto job = std::move(jobs.front().first);
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
      bytes -= jobs.front().second;
      jobs.pop_front();
      job_done.notify_all();
    }
  }
};

Worker::Worker() : state_(std::make_shared<State>()), thread_(&State::work, state_) {}

Worker::~Worker() {
  const bool is_idle = drain();
  {
    const std::scoped_lock lock(state_->mutex);
    state_->stopping = true;
  }
  state_->has_job.notify_one();
  is_idle ? thread_.join() : thread_.detach();
}

bool Worker::post(std::function<void()> job, size_t bytes, size_t limit) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->bytes > limit) return false;
  state_->bytes += bytes;
  state_->jobs.emplace_back(std::move(job), bytes);
  state_->has_job.notify_one();
  return true;
}

bool Worker::drain() {
  std::unique_lock lock(state_->mutex);
  while (!state_->jobs.empty() && !state_->stuck) {
    state_->stuck = state_->job_done.wait_for(lock, std::chrono::seconds(10)) == std::cv_status::timeout;
  }
  return state_->jobs.empty();
}

}  // namespace fovea
