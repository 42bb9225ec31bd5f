#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "framework/model/shares.hpp"

namespace fovea {

class Backend;

class Task {
 public:
  // Up to `size` tasks with the same key can run as one.
  struct Batching {
    const void* key = nullptr;
    size_t size = 1;
  };
  using Others = std::span<const std::shared_ptr<Task>>;

  virtual ~Task() = default;

  // These two are called with the scheduler's lock held. Whoever makes a task ready calls Scheduler::wake.
  [[nodiscard]] virtual bool ready() const = 0;
  [[nodiscard]] virtual Batching batching() const { return {}; }

  // Runs this task and the others of its batch.
  virtual void run(Others others, const Placement& placement) noexcept = 0;
};

// The only place where work waits for a device. It has a thread or two for each core. Each runs one task at a
// time, from sampling to outputs, so a waiting frame needs no tensor memory. A free one takes the task with the
// greatest claim (see Shares), and streams with equal claims take turns. Nothing is interrupted, or held back to fill a
// batch.
class Scheduler {
 public:
  // One stream's place in the rotation. Its tasks start in the order given.
  class Lane {
   public:
    // Throws ConfigError as `check` and Shares::join do.
    explicit Lane(std::shared_ptr<Scheduler> scheduler, Placement placement = {});
    // Discards the waiting tasks, and blocks until the scheduler has let go of the running ones.
    ~Lane();
    Lane(const Lane&) = delete;
    Lane& operator=(const Lane&) = delete;

    // Never blocks. The caller keeps no more than depth() frames in flight, which bounds the queue.
    void submit(const std::vector<std::shared_ptr<Task>>& tasks);
    // The same, but if the task can start at once it does so on this thread, in place of one of the device's. That
    // spares two wake-ups.
    void run_or_submit(const std::shared_ptr<Task>& task);
    // Takes back `count` tasks from `first` on, unless that one has started, and says whether it did.
    bool withdraw(const Task& first, size_t count = 1);
    void withdraw_all();

    // This lane's share of what keeps the device busy: deep for a lone stream, shallow for one of many.
    [[nodiscard]] size_t depth() const;

   private:
    friend class Scheduler;

    [[nodiscard]] bool has_work_for(int core) const;

    std::shared_ptr<Scheduler> scheduler_;
    Placement placement_;
    Shares::Account* account_;  // this and the rest are guarded by the scheduler's mutex_
    std::deque<std::shared_ptr<Task>> waiting_;
    int running_ = 0;
  };

  // The scheduler that every model on this back end shares, so that they share one thread budget.
  static std::shared_ptr<Scheduler> of(const Backend& backend);

  explicit Scheduler(int cores, int runs_per_core = 1);
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // How many tasks run at once.
  [[nodiscard]] int threads() const { return thread_count_; }
  // Throws ConfigError for a priority or core that the device lacks.
  void check(const Placement& placement) const;
  void wake();

 private:
  struct Choice {
    Lane* lane = nullptr;  // null if no task can start
    Shares::Claim claim{};
    std::optional<Clock::time_point> retry;  // when one that waits for its share can
  };

  struct Batch {
    std::vector<std::shared_ptr<Task>> tasks;
    std::vector<Lane*> lanes;  // one for each
  };

  Choice choose(int core);
  Batch take_batch(Lane& first, int core);
  void run(const Choice& choice, int core, std::unique_lock<std::mutex>& lock);
  void work(int core);

  int cores_;
  int thread_count_;
  std::mutex mutex_;
  std::condition_variable work_to_do_;
  std::condition_variable task_ended_;
  std::list<Lane*> lanes_;  // the one served longest ago first
  Shares shares_;
  int running_ = 0;  // batches
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace fovea
