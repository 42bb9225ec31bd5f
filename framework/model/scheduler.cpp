#include "framework/model/scheduler.hpp"

#include <pthread.h>

#include <algorithm>
#include <map>

#include "framework/model/backend.hpp"

namespace fovea {

Scheduler::Lane::Lane(std::shared_ptr<Scheduler> scheduler) : scheduler_(std::move(scheduler)) {
  const std::scoped_lock lock(scheduler_->mutex_);
  scheduler_->lanes_.push_front(this);
}

Scheduler::Lane::~Lane() {
  std::unique_lock lock(scheduler_->mutex_);
  scheduler_->lanes_.remove(this);
  scheduler_->task_ended_.wait(lock, [&] { return running_ == 0; });
}

void Scheduler::Lane::submit(std::shared_ptr<Task> task) {
  {
    const std::scoped_lock lock(scheduler_->mutex_);
    waiting_.push_back(std::move(task));
  }
  scheduler_->work_to_do_.notify_one();
}

bool Scheduler::Lane::withdraw(const Task& task) {
  const std::scoped_lock lock(scheduler_->mutex_);
  scheduler_->work_to_do_.notify_all();  // the task behind it may be ready
  return std::erase_if(waiting_, [&](const auto& other) { return other.get() == &task; }) > 0;
}

size_t Scheduler::Lane::depth() const {
  const std::scoped_lock lock(scheduler_->mutex_);
  return 1 + (((2 * scheduler_->threads_.size()) - 1) / scheduler_->lanes_.size());
}

std::shared_ptr<Scheduler> Scheduler::of(const Backend& backend) {
  static std::mutex mutex;
  static std::map<const Backend*, std::weak_ptr<Scheduler>> schedulers;
  const std::scoped_lock lock(mutex);
  auto scheduler = schedulers[&backend].lock();
  if (!scheduler) schedulers[&backend] = scheduler = std::make_shared<Scheduler>(backend.concurrency());
  return scheduler;
}

Scheduler::Scheduler(int threads) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back(&Scheduler::work, this);
}

Scheduler::~Scheduler() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  work_to_do_.notify_all();
  for (auto& thread : threads_) thread.join();
}

void Scheduler::wake() {
  const std::scoped_lock lock(mutex_);
  work_to_do_.notify_all();
}

void Scheduler::work() {
  pthread_setname_np(pthread_self(), "fovea-device");
  const auto can_start = [](const Lane* lane) { return !lane->waiting_.empty() && lane->waiting_.front()->ready(); };
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const auto turn = std::ranges::find_if(lanes_, can_start);
    if (turn == lanes_.end()) {
      work_to_do_.wait(lock);
      continue;
    }
    Lane& lane = **turn;
    lanes_.splice(lanes_.end(), lanes_, turn);
    auto task = std::move(lane.waiting_.front());
    lane.waiting_.pop_front();
    ++lane.running_;
    lock.unlock();
    task->run();
    task.reset();
    lock.lock();
    --lane.running_;
    task_ended_.notify_all();
  }
}

}  // namespace fovea
