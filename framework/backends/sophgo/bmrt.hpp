// The part of Sophgo's bmlib and bmrt that Fovea uses. tests/backends/test_vendor_headers.py holds it against the
// vendor's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace fovea::sophgo::bm {

// NOLINTNEXTLINE(performance-enum-size): the library's size
enum class Type : std::int32_t { f32, f16, i8, u8, i16, u16, i32 };

struct Sides {
  int rank;
  std::array<int, 8> sides;
};

struct Block {
  unsigned long address;
  unsigned reserved;
  int descriptor;
  unsigned flags;
  unsigned size;
};

struct Buffer {
  Type type;
  Sides shape;
  Block block;
  int packing;  // 0 is dense
};

struct Stage {
  Sides* inputs;
  Sides* outputs;
  Block* input_blocks;
  Block* output_blocks;
};

struct Ports {
  const char** names;
  Type* types;
  float* scales;
};

// The library's goes on after these.
struct Net {
  const char* name;
  bool is_dynamic;
  int input_count;
  Ports inputs;
  int output_count;
  Ports outputs;
  int stage_count;
  Stage* stages;
  size_t* input_bytes;
  size_t* output_bytes;
  int* input_zeros;
  int* output_zeros;
};

struct Board {
  int is_soc;
  std::array<std::uint64_t, 31> rest;  // with room for what later versions add
};

// bmlib's return 0 for success, and bmrt's true or a pointer.
extern "C" {
int bm_dev_getcount(int* count);
int bm_dev_request(void** handle, int number);
void bm_dev_free(void* handle);
int bm_get_chipid(void* handle, unsigned* chip);
int bm_get_misc_info(void* handle, Board* board);
int bm_malloc_device_byte(void* handle, Block* block, unsigned size);
void bm_free_device(void* handle, Block block);
int bm_memcpy_s2d_partial(void* handle, Block to, void* from, unsigned size);
int bm_memcpy_d2s_partial(void* handle, void* to, Block from, unsigned size);
int bm_mem_mmap_device_mem(void* handle, Block* block, unsigned long long* address);
int bm_mem_unmap_device_mem(void* handle, void* address, int size);
int bm_mem_flush_device_mem(void* handle, Block* block);
int bm_mem_invalidate_device_mem(void* handle, Block* block);
int bm_thread_sync(void* handle);
void* bmrt_create(void* handle);
void bmrt_destroy(void* runtime);
bool bmrt_load_bmodel(void* runtime, const char* path);
int bmrt_get_network_number(void* runtime);
void bmrt_get_network_names(void* runtime, const char*** names);
const Net* bmrt_get_network_info(void* runtime, const char* name);
bool bmrt_launch_tensor_ex(void* runtime, const char* name, const Buffer* inputs, int input_count, Buffer* outputs,
                           int output_count, bool own_memory, bool own_packing);
}

}  // namespace fovea::sophgo::bm
