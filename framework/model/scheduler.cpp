#include "framework/model/scheduler.hpp"

#include <pthread.h>

#include <algorithm>
#include <map>

#include "framework/model/backend.hpp"
#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"

namespace fovea {

Scheduler::Lane::Lane(std::shared_ptr<Scheduler> scheduler, Placement placement)
    : scheduler_(std::move(scheduler)), placement_(std::move(placement)) {
  scheduler_->check(placement_);
  const std::scoped_lock lock(scheduler_->mutex_);
  scheduler_->shares_.advance(Clock::now());
  account_ = scheduler_->shares_.join(placement_.group);
  scheduler_->lanes_.push_back(this);
}

Scheduler::Lane::~Lane() {
  std::unique_lock lock(scheduler_->mutex_);
  scheduler_->lanes_.remove(this);
  scheduler_->task_ended_.wait(lock, [&] { return running_ == 0; });
  Shares::leave(account_);
}

void Scheduler::Lane::submit(const std::vector<std::shared_ptr<Task>>& tasks) {
  {
    const std::scoped_lock lock(scheduler_->mutex_);
    waiting_.insert(waiting_.end(), tasks.begin(), tasks.end());
  }
  const bool any_thread_will_do = tasks.size() == 1 && placement_.cores.empty() && account_ == nullptr;
  any_thread_will_do ? scheduler_->work_to_do_.notify_one() : scheduler_->work_to_do_.notify_all();
}

void Scheduler::Lane::run_or_submit(const std::shared_ptr<Task>& task) {
  std::unique_lock lock(scheduler_->mutex_);
  waiting_.push_back(task);
  const Choice choice = placement_.cores.empty() ? scheduler_->choose(0) : Choice();
  if (choice.lane == this) scheduler_->run(choice, 0, lock);
  if (std::ranges::any_of(scheduler_->lanes_, [](const Lane* lane) { return !lane->waiting_.empty(); }))
    scheduler_->work_to_do_.notify_all();
}

bool Scheduler::Lane::withdraw(const Task& first, size_t count) {
  const std::scoped_lock lock(scheduler_->mutex_);
  const auto found = std::ranges::find(waiting_, &first, &std::shared_ptr<Task>::get);
  if (found == waiting_.end()) return false;
  waiting_.erase(found, std::ranges::next(found, static_cast<std::ptrdiff_t>(count), waiting_.end()));
  scheduler_->work_to_do_.notify_all();  // the task behind them may be ready
  return true;
}

void Scheduler::Lane::withdraw_all() {
  std::deque<std::shared_ptr<Task>> withdrawn;  // they end after the lock is released
  const std::scoped_lock lock(scheduler_->mutex_);
  withdrawn.swap(waiting_);
}

size_t Scheduler::Lane::depth() const {
  const std::scoped_lock lock(scheduler_->mutex_);
  return 1 + (((limits::frames_per_core * scheduler_->thread_count_) - 1) / scheduler_->lanes_.size());
}

bool Scheduler::Lane::has_work_for(int core) const {
  return !waiting_.empty() && waiting_.front()->ready() &&
         (placement_.cores.empty() || std::ranges::count(placement_.cores, core) > 0);
}

std::shared_ptr<Scheduler> Scheduler::of(const Backend& backend) {
  static std::mutex mutex;
  static std::map<const Backend*, std::weak_ptr<Scheduler>> schedulers;
  const std::scoped_lock lock(mutex);
  auto scheduler = schedulers[&backend].lock();
  if (!scheduler)
    schedulers[&backend] = scheduler = std::make_shared<Scheduler>(backend.cores(), backend.runs_per_core());
  return scheduler;
}

Scheduler::Scheduler(int cores, int runs_per_core)
    : cores_(cores), thread_count_(cores * runs_per_core), shares_(thread_count_) {
  threads_.reserve(thread_count_);
  for (int i = 0; i < thread_count_; ++i) threads_.emplace_back(&Scheduler::work, this, i % cores);
}

Scheduler::~Scheduler() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  work_to_do_.notify_all();
  for (auto& thread : threads_) thread.join();
}

void Scheduler::check(const Placement& placement) const {
  if (placement.priority < 0 || placement.priority > 255) {
    throw ConfigError("the priority {} is not from 0 to 255", placement.priority);
  }
  for (const int core : placement.cores) {
    if (core >= 0 && core < cores_) continue;
    throw ConfigError("the device has no core {}; it has {}, counted from 0", core, cores_);
  }
}

void Scheduler::wake() {
  const std::scoped_lock lock(mutex_);
  work_to_do_.notify_all();
}

Scheduler::Choice Scheduler::choose(int core) {
  shares_.advance(Clock::now());
  Choice best;
  if (running_ == thread_count_) return best;
  for (Lane* lane : lanes_) {
    if (!lane->has_work_for(core)) continue;
    if (const auto claim = Shares::claim(lane->account_, lane->placement_.priority)) {
      if (best.lane == nullptr || *claim > best.claim) best = {lane, *claim};
    } else if (const auto solvent = shares_.solvent_at(*lane->account_)) {
      best.retry = std::min(*solvent, best.retry.value_or(*solvent));
    }
  }
  return best;
}

// Lanes of the same group and priority fill the batch in turn.
Scheduler::Batch Scheduler::take_batch(Lane& first, int core) {
  const auto [key, size] = first.waiting_.front()->batching();
  const auto can_join = [&, wanted = key](const Lane* lane) {
    return lane->account_ == first.account_ && lane->placement_.priority == first.placement_.priority &&
           lane->has_work_for(core) && lane->waiting_.front()->batching().key == wanted;
  };
  Batch batch;
  for (auto turn = std::ranges::find(lanes_, &first); turn != lanes_.end();
       turn = batch.tasks.size() < size ? std::ranges::find_if(lanes_, can_join) : lanes_.end()) {
    Lane& lane = **turn;
    lanes_.splice(lanes_.end(), lanes_, turn);
    batch.tasks.push_back(std::move(lane.waiting_.front()));
    batch.lanes.push_back(&lane);
    lane.waiting_.pop_front();
    ++lane.running_;
  }
  return batch;
}

void Scheduler::run(const Choice& choice, int core, std::unique_lock<std::mutex>& lock) {
  Shares::Account* account = choice.lane->account_;
  shares_.start(account, choice.claim);
  Batch batch = take_batch(*choice.lane, core);
  ++running_;
  // The task that has come to the front may be one for a core that sleeps.
  if (!choice.lane->waiting_.empty()) work_to_do_.notify_one();
  lock.unlock();

  const auto started = Clock::now();
  batch.tasks[0]->run(std::span(batch.tasks).subspan(1), choice.lane->placement_);
  batch.tasks.clear();

  lock.lock();
  const auto now = Clock::now();
  shares_.advance(now);
  shares_.end(account, choice.claim, now - started);
  --running_;
  for (Lane* lane : batch.lanes) --lane->running_;
  task_ended_.notify_all();
  if (account != nullptr) work_to_do_.notify_all();  // its group earns faster now
}

void Scheduler::work(int core) {
  pthread_setname_np(pthread_self(), "fovea-device");
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (const Choice choice = choose(core); choice.lane != nullptr) {
      run(choice, core, lock);
    } else {
      choice.retry ? static_cast<void>(work_to_do_.wait_until(lock, *choice.retry)) : work_to_do_.wait(lock);
    }
  }
}

}  // namespace fovea
