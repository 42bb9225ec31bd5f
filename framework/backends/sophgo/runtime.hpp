// bmlib and bmrt, with owners for their handles and memory.
#pragma once

#include <memory>
#include <vector>

#include <mutex>
#include "framework/backends/sophgo/bmrt.hpp"
#include "framework/model/vendor_library.hpp"
#include "framework/support/files.hpp"

namespace fovea::sophgo {

struct Runtime {
  explicit Runtime(const VendorLibrary::Source& source);

  // Loads the simulator of the chip that the file is for. A process can have one.
  void prepare_simulator(const fs::path& bmodel) const;

  VendorLibrary library;
  // Where this bmlib is, if it is the build that drives a simulator; otherwise empty.
  fs::path simulator;
  FOVEA_IMPORT(device_count, bm, bm_dev_getcount);
  FOVEA_IMPORT(open, bm, bm_dev_request);
  FOVEA_IMPORT(close, bm, bm_dev_free);
  FOVEA_IMPORT(chip, bm, bm_get_chipid);
  FOVEA_IMPORT(board, bm, bm_get_misc_info);
  FOVEA_IMPORT(allocate, bm, bm_malloc_device_byte);
  FOVEA_IMPORT(free, bm, bm_free_device);
  FOVEA_IMPORT(copy_in, bm, bm_memcpy_s2d_partial);
  FOVEA_IMPORT(copy_out, bm, bm_memcpy_d2s_partial);
  FOVEA_IMPORT(map, bm, bm_mem_mmap_device_mem);
  FOVEA_IMPORT(unmap, bm, bm_mem_unmap_device_mem);
  FOVEA_IMPORT(flush, bm, bm_mem_flush_device_mem);
  FOVEA_IMPORT(invalidate, bm, bm_mem_invalidate_device_mem);
  FOVEA_IMPORT(wait, bm, bm_thread_sync);
  FOVEA_IMPORT(create, bm, bmrt_create);
  FOVEA_IMPORT(destroy, bm, bmrt_destroy);
  FOVEA_IMPORT(load, bm, bmrt_load_bmodel);
  FOVEA_IMPORT(net_count, bm, bmrt_get_network_number);
  FOVEA_IMPORT(net_names, bm, bmrt_get_network_names);
  FOVEA_IMPORT(net, bm, bmrt_get_network_info);
  FOVEA_IMPORT(launch, bm, bmrt_launch_tensor_ex);
};

// Throws Error, with what the library has printed, unless `status` is bmlib's success.
void check(int status, const char* action);

// An open device.
struct Tpu {
  Tpu(const Runtime& library, int number);

  const Runtime& runtime;
  std::shared_ptr<void> handle;
  bool shares_memory = false;  // with the CPU, as on an SoC and unlike a card on PCIe
  std::mutex mutex;            // held while a file is loaded or a job runs; guards the next
  int files_loaded = 0;
};

// A block of the device's memory, and the CPU's way to it: a mapping on an SoC, and otherwise a copy. It starts as
// zeros.
class Memory {
 public:
  Memory(const Tpu& tpu, size_t bytes);
  ~Memory();
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  [[nodiscard]] const bm::Block& block() const { return block_; }
  [[nodiscard]] std::byte* data() { return mapped_ != nullptr ? mapped_ : copy_.data(); }

  // So that the other side sees the first `bytes`.
  void send(std::int64_t bytes);
  void fetch(std::int64_t bytes);

 private:
  const Tpu& tpu_;
  bm::Block block_{};
  std::byte* mapped_ = nullptr;
  std::vector<std::byte> copy_;
};

}  // namespace fovea::sophgo
