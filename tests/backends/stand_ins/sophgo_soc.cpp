// Goes in front of Sophgo's simulator, which always plays a card on PCIe, and makes it an SoC. A mapping is a copy that
// only flushes and invalidations bring up to date, and the calls that copy are refused.
#include <dlfcn.h>

#include <map>
#include <mutex>
#include <vector>

#include "framework/backends/sophgo/bmrt.hpp"

namespace fovea::sophgo::bm {
namespace {

constexpr int refused = 2;

struct Mappings {
  std::mutex mutex;
  std::map<unsigned long, std::vector<char>> by_address;
};

Mappings& mappings() {
  static Mappings all;
  return all;
}

char* mapping_of(const Block& block) {
  const std::scoped_lock lock(mappings().mutex);
  return mappings().by_address.try_emplace(block.address, block.size, 'x').first->second.data();
}

template <typename Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libbmlib.so.0", RTLD_LAZY | RTLD_NOLOAD), name));
}

}  // namespace

// Mappings that were not given back.
extern "C" int fovea_soc_faults() {
  return static_cast<int>(mappings().by_address.size());
}

int bm_get_misc_info(void* /*handle*/, Board* board) {
  board->is_soc = 1;
  return 0;
}

int bm_mem_mmap_device_mem(void* /*handle*/, Block* block, unsigned long long* address) {
  *address = reinterpret_cast<std::uintptr_t>(mapping_of(*block));
  return 0;
}

int bm_mem_unmap_device_mem(void* /*handle*/, void* address, int size) {
  const std::scoped_lock lock(mappings().mutex);
  const auto is_it = [&](const auto& entry) {
    return entry.second.data() == address && std::ssize(entry.second) == size;
  };
  return std::erase_if(mappings().by_address, is_it) == 1 ? 0 : refused;
}

int bm_mem_flush_device_mem(void* handle, Block* block) {
  return real<decltype(bm_memcpy_s2d_partial)>("bm_memcpy_s2d_partial")(handle, *block, mapping_of(*block),
                                                                        block->size);
}

int bm_mem_invalidate_device_mem(void* handle, Block* block) {
  return real<decltype(bm_memcpy_d2s_partial)>("bm_memcpy_d2s_partial")(handle, mapping_of(*block), *block,
                                                                        block->size);
}

int bm_memcpy_s2d_partial(void* /*handle*/, Block /*to*/, void* /*from*/, unsigned /*size*/) {
  return refused;
}

int bm_memcpy_d2s_partial(void* /*handle*/, void* /*to*/, Block /*from*/, unsigned /*size*/) {
  return refused;
}

}  // namespace fovea::sophgo::bm
