#pragma once

#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "framework/support/error.hpp"

namespace fovea {

// Memory for a stand-in of an NPU's library. The CPU sees one copy, which plays its cache, and the device another.
// Only flushes bring them together, so a missing one shows. It is thread-safe, and throws Error at any misuse.
class CachedMemory {
 public:
  struct Addresses {
    std::uint64_t physical;
    std::byte* cached;
  };

  Addresses allocate(size_t size) {
    if (size == 0) throw Error("a block of no bytes was asked for");
    const auto block = std::make_shared<Block>(std::vector(size, std::byte{0xA5}), std::vector(size, std::byte{0x5A}));
    const std::scoped_lock lock(mutex_);
    const std::uint64_t physical = next_;
    next_ += ((size / page) + 2) * page;
    blocks_[physical] = block;
    return {physical, block->cached.data()};
  }

  void free(std::uint64_t physical) {
    const std::scoped_lock lock(mutex_);
    const auto found = blocks_.find(physical);
    if (found == blocks_.end()) throw Error("a block was freed that is not allocated");
    if (found->second.use_count() > 1) throw Error("a block was freed while the device uses it");
    blocks_.erase(found);
  }

  // The device's copy of some bytes. Their block counts as in use while the result is held.
  std::shared_ptr<std::byte> reach(const Addresses& at, size_t size) {
    const std::scoped_lock lock(mutex_);
    auto found = blocks_.upper_bound(at.physical);
    if (found != blocks_.begin()) {
      const auto& [start, block] = *--found;
      const std::uint64_t offset = at.physical - start;
      if (offset + size <= block->device.size() && at.cached == block->cached.data() + offset)
        return {block, block->device.data() + offset};
    }
    throw Error("{} bytes do not lie in one allocated block, or their two addresses disagree", size);
  }

  // The same for bytes that the device is to read.
  std::shared_ptr<std::byte> reach_clean(const Addresses& at, size_t size) {
    auto device = reach(at, size);
    if (std::memcmp(device.get(), at.cached, size) != 0) throw Error("an input was written and its cache not cleaned");
    return device;
  }

  void clean(const Addresses& at, size_t size) { std::memcpy(reach(at, size).get(), at.cached, size); }
  void invalidate(const Addresses& at, size_t size) { std::memcpy(at.cached, reach(at, size).get(), size); }

  size_t blocks() {
    const std::scoped_lock lock(mutex_);
    return blocks_.size();
  }

 private:
  struct Block {
    std::vector<std::byte> cached;
    std::vector<std::byte> device;
  };

  static constexpr std::uint64_t page = 4096;

  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Block>> blocks_;  // by physical address
  std::uint64_t next_ = page;
};

}  // namespace fovea
