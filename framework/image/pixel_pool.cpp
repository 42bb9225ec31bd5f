#include "framework/image/pixel_pool.hpp"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "framework/support/limits.hpp"

namespace fovea {
namespace {

class Pool {
 public:
  struct Block {
    size_t bytes;
    decltype(hwy::AllocateAligned<std::uint8_t>(0)) memory;
  };

  Block take(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(idle_, bytes, &Block::bytes);
    if (found == idle_.end()) return {bytes, hwy::AllocateAligned<std::uint8_t>(bytes)};
    Block block = std::move(*found);
    idle_.erase(found);
    idle_bytes_ -= bytes;
    return block;
  }

  void give(Block block) {
    const std::scoped_lock lock(mutex_);
    idle_bytes_ += block.bytes;
    idle_.push_front(std::move(block));
    for (; idle_bytes_ > limits::idle_level_bytes; idle_.pop_back()) idle_bytes_ -= idle_.back().bytes;
  }

 private:
  std::mutex mutex_;        // guards both
  std::deque<Block> idle_;  // the one used last first
  size_t idle_bytes_ = 0;
};

}  // namespace

std::shared_ptr<std::uint8_t> borrow_pixels(size_t bytes) {
  static const auto shared = std::make_shared<Pool>();
  auto block = shared->take(bytes);
  std::uint8_t* memory = block.memory.get();
  if (memory == nullptr) throw std::bad_alloc();
  return {memory, [pool = shared, block = std::move(block)](std::uint8_t* /*memory*/) mutable {
            pool->give(std::move(block));
          }};
}

}  // namespace fovea
