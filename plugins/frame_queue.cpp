#include "plugins/frame_queue.hpp"

#include <algorithm>
#include <utility>
#include "framework/support/limits.hpp"
#include "plugins/burst.hpp"

namespace fovea::gst {

bool FrameQueue::full() const {
  const size_t frames = std::ranges::count_if(items_, [](const Item& item) { return item.pass != nullptr; });
  const size_t idle =
      std::ranges::count_if(items_, [](const Item& item) { return item.pass && item.pass->jobs().empty(); });
  return frames - (live_ ? std::min(idle, limits::idle_frames_per_stream) : 0) >= depth();
}

void FrameQueue::notify() {
  const std::scoped_lock lock(mutex_);
  has_output_.notify_one();
}

bool FrameQueue::push(Item item) {
  std::unique_lock lock(mutex_);
  if (flushing_) return false;
  const bool is_frame = item.pass != nullptr;
  const bool droppable = item.droppable;
  is_frame && !item.pass->done() ? item.pass->submit(lane_) : has_output_.notify_one();
  items_.push_back(std::move(item));
  has_room_.wait(lock, [&] {
    return flushing_ || (is_frame ? droppable || !full() : items_.size() < depth() + limits::events_per_stream);
  });
  return !flushing_;
}

std::optional<FrameQueue::Item> FrameQueue::make_room(Item& newest) {
  const std::scoped_lock lock(mutex_);
  if (!full() || is_burst(items_.size() - depth(), items_.front().came)) return std::nullopt;
  const auto oldest =
      std::ranges::find_if(items_, [&](const Item& item) { return item.droppable && item.pass->withdraw(lane_); });
  if (oldest == items_.end()) return std::exchange(newest, {});
  Item dropped = std::move(*oldest);
  items_.erase(oldest);
  has_output_.notify_one();
  return dropped;
}

std::optional<FrameQueue::Item> FrameQueue::pop() {
  std::unique_lock lock(mutex_);
  has_output_.wait(lock, [&] { return flushing_ || (!items_.empty() && (!items_[0].pass || items_[0].pass->done())); });
  if (flushing_) return std::nullopt;
  Item item = std::move(items_.front());
  items_.pop_front();
  sending_ = true;
  return item;
}

void FrameQueue::sent() {
  const std::scoped_lock lock(mutex_);
  sending_ = false;
  has_room_.notify_one();
}

bool FrameQueue::drain() {
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [&] { return flushing_ || (items_.empty() && !sending_); });
  return !flushing_;
}

std::deque<FrameQueue::Item> FrameQueue::start_flush() {
  const std::scoped_lock lock(mutex_);
  flushing_ = true;
  lane_.withdraw_all();
  has_output_.notify_all();
  has_room_.notify_all();
  return std::exchange(items_, {});
}

void FrameQueue::stop_flush() {
  const std::scoped_lock lock(mutex_);
  flushing_ = false;
}

}  // namespace fovea::gst
