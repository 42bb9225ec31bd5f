#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace fovea {

class Backend;

class Task {
 public:
  virtual ~Task() = default;
  // Called with the scheduler's lock held. Whoever makes a task ready calls Scheduler::wake.
  [[nodiscard]] virtual bool ready() const = 0;
  virtual void run() noexcept = 0;
};

// The only place where work waits for a device. Each of its threads runs one task at a time, from sampling to outputs,
// so a waiting frame needs no tensor memory. Streams take turns.
class Scheduler {
 public:
  // One stream's place in the rotation. Its tasks start in the order given.
  class Lane {
   public:
    explicit Lane(std::shared_ptr<Scheduler> scheduler);
    // Discards the waiting tasks, and blocks until the scheduler has let go of the running ones.
    ~Lane();
    Lane(const Lane&) = delete;
    Lane& operator=(const Lane&) = delete;

    // Never blocks. The caller keeps no more than depth() frames in flight, which bounds the queue.
    void submit(std::shared_ptr<Task> task);
    // Takes a task back if it has not started, and says whether it did.
    bool withdraw(const Task& task);
    // This lane's share of what keeps the device busy: deep for a lone stream, shallow for one of many.
    [[nodiscard]] size_t depth() const;

   private:
    friend class Scheduler;
    std::shared_ptr<Scheduler> scheduler_;
    std::deque<std::shared_ptr<Task>> waiting_;  // this and running_ are guarded by the scheduler's mutex_
    int running_ = 0;
  };

  // The scheduler that every model on this back end shares, so that they share one thread budget.
  static std::shared_ptr<Scheduler> of(const Backend& backend);

  explicit Scheduler(int threads);
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  void wake();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable work_to_do_;
  std::condition_variable task_ended_;
  std::list<Lane*> lanes_;  // the one served longest ago first
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace fovea
