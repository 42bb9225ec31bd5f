#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "framework/effort/glance.hpp"
#include "framework/model/pass.hpp"
#include "plugins/base/ref.hpp"

namespace fovea::gst {

// The frames and serialised events inside foveainfer, in order. The streaming thread fills it, jobs finish in any
// order, and the source pad's task empties it. It holds up to depth() frames.
class FrameQueue {
 public:
  struct Item {
    Ref<GstBuffer> frame;  // with its jobs, or else an event, which may have jobs too
    std::shared_ptr<const Pass> pass;
    Ref<GstEvent> event;
    bool droppable = false;  // a live frame that no tracker has seen
    std::shared_ptr<const Glance> glance;
    Clock::time_point came = Clock::now();
  };

  // It starts out flushing. Destroying it waits for jobs that are running.
  // `batch` is the number of frames that it takes to fill one run.
  FrameQueue(std::shared_ptr<Scheduler> scheduler, Placement placement, size_t batch)
      : batch_(batch), lane_(std::move(scheduler), std::move(placement)) {}

  // A live source cannot wait, so it has room for a frame besides those that the device may be working on.
  void set_live(bool live) { live_ = live; }
  [[nodiscard]] bool live() const { return live_; }
  [[nodiscard]] size_t depth() const { return (lane_.depth() * batch_) + (live_ ? 1 : 0); }

  // For a pass's `on_done`.
  void notify();

  // Adds the item, and then blocks while the queue is full, so that a file decodes no frame before there is room for
  // it. A droppable frame never blocks. Returns false when flushing.
  bool push(Item item);

  // For a droppable frame, before push: if the queue is full, removes and returns the oldest frame whose jobs have not
  // started. If all have, it moves `newest` into the result.
  std::optional<Item> make_room(Item& newest);

  // Blocks until the first item is ready. Empty when flushing. Call sent() when the item has left the element.
  std::optional<Item> pop();
  void sent();

  // Blocks until all items have been sent. Returns false when flushing.
  bool drain();

  // Wakes all who wait, abandons the jobs and returns what was queued. A running job keeps its memory until it ends.
  std::deque<Item> start_flush();
  void stop_flush();

 private:
  [[nodiscard]] bool full() const;

  size_t batch_;
  std::atomic<bool> live_ = false;
  std::mutex mutex_;  // guards the next three; taken before the scheduler's
  std::deque<Item> items_;
  bool sending_ = false;
  bool flushing_ = true;
  std::condition_variable has_output_;
  std::condition_variable has_room_;
  Scheduler::Lane lane_;  // last, so that it waits for running jobs while they can still notify
};

}  // namespace fovea::gst
