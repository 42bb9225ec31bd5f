// HiSilicon's MPI, with an owner for its memory.
#pragma once

#include <cstring>

#include "framework/backends/nnie/mpi.hpp"
#include "framework/model/vendor_library.hpp"
#include "framework/support/error.hpp"

namespace fovea::nnie {

inline void check(int status, const char* action) {
  if (status != 0) throw Error("cannot {} (HiSilicon's error {:#X})", action, static_cast<unsigned>(status));
}

struct Runtime {
  VendorLibrary library{{"FOVEA_LIBNNIE",
                         {"libsecurec.so", "libmpi.so", "libnnie.so"},
                         "the device nnie needs a HiSilicon board and the libraries of its SDK",
                         true}};
  FOVEA_IMPORT(start, mpi, HI_MPI_SYS_Init);
  FOVEA_IMPORT(allocate, mpi, HI_MPI_SYS_MmzAlloc_Cached);
  FOVEA_IMPORT(free, mpi, HI_MPI_SYS_MmzFree);
  FOVEA_IMPORT(flush, mpi, HI_MPI_SYS_MmzFlushCache);
  FOVEA_IMPORT(load, mpi, HI_MPI_SVP_NNIE_LoadModel);
  FOVEA_IMPORT(unload, mpi, HI_MPI_SVP_NNIE_UnloadModel);
  FOVEA_IMPORT(task_sizes, mpi, HI_MPI_SVP_NNIE_GetTskBufSize);
  FOVEA_IMPORT(add_task, mpi, HI_MPI_SVP_NNIE_AddTskBuf);
  FOVEA_IMPORT(remove_task, mpi, HI_MPI_SVP_NNIE_RemoveTskBuf);
  FOVEA_IMPORT(forward, mpi, HI_MPI_SVP_NNIE_Forward);
  FOVEA_IMPORT(forward_regions, mpi, HI_MPI_SVP_NNIE_ForwardWithBbox);
  FOVEA_IMPORT(query, mpi, HI_MPI_SVP_NNIE_Query);
};

// Contiguous, cached memory that the NNIE can reach. It starts as zeros.
class Memory {
 public:
  Memory(const Runtime& runtime, std::int64_t bytes) : runtime_(runtime), size_(static_cast<std::uint32_t>(bytes)) {
    check(runtime.allocate(&physical_, &address_, "fovea", nullptr, size_), "get memory for the NNIE");
    std::memset(address_, 0, size_);
    runtime.flush(physical_, address_, size_);
  }
  ~Memory() {
    if (is_task_) {
      const mpi::Block whole = block();
      runtime_.remove_task(&whole);
    }
    runtime_.free(physical_, address_);
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(address_); }
  [[nodiscard]] mpi::Block block() const { return {physical_, reinterpret_cast<std::uintptr_t>(address_), size_}; }
  // One call both writes the cache back and empties it.
  void flush() const { check(runtime_.flush(physical_, address_, size_), "flush the NNIE's memory"); }

  // This only spares the driver a mapping for each job, so it does not matter that it fails beyond 32.
  void announce_as_task() {
    const mpi::Block whole = block();
    is_task_ = runtime_.add_task(&whole) == 0;
  }

 private:
  const Runtime& runtime_;
  std::uint32_t size_;
  std::uint64_t physical_ = 0;
  void* address_ = nullptr;
  bool is_task_ = false;
};

}  // namespace fovea::nnie
