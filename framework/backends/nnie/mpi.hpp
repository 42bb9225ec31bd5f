// The part of HiSilicon's MPI that Fovea uses. tests/backends/test_vendor_headers.py holds it against the vendor's
// headers.
#pragma once

#include <array>
#include <cstdint>

namespace fovea::nnie::mpi {

// Statuses; 0 is success.
inline constexpr auto illegal_parameter = static_cast<std::int32_t>(0xA0338003);
inline constexpr auto query_timeout = static_cast<std::int32_t>(0xA0338041);

// NOLINTBEGIN(performance-enum-size): the library's sizes
enum class Type : std::int32_t { s32, u8, yvu420, yvu422, vector, sequence };
enum class Kind : std::int32_t { plain, roi, recurrent };
// NOLINTEND(performance-enum-size)

struct Block {
  std::uint64_t physical;
  std::uint64_t address;
  std::uint32_t size;
};

struct Sides {
  std::uint32_t width;
  std::uint32_t height;
  std::uint32_t channels;
  bool operator==(const Sides&) const = default;
};

struct Blob {
  Type type;
  std::uint32_t pitch;
  std::uint64_t address;
  std::uint64_t physical;
  std::uint32_t count;
  alignas(std::uint64_t) Sides sides;  // in a union with a wider type
};

struct Node {
  Type type;
  Sides sides;
  std::uint32_t id;
  std::array<char, 32> name;
};

struct Segment {
  Kind kind;
  std::uint16_t source_count;
  std::uint16_t destination_count;
  std::uint16_t roi_pool_count;
  std::uint16_t most_steps;
  std::uint32_t code_offset;
  std::uint32_t code_size;
  std::array<Node, 16> sources;
  std::array<Node, 16> destinations;
  std::array<std::uint32_t, 2> roi_pools;
};

struct Model {
  std::int32_t mode;
  std::uint32_t scratch_size;
  std::uint32_t segment_count;
  std::array<Segment, 8> segments;
  std::array<std::array<std::uint32_t, 26>, 4> roi_pools;
  Block base;
};

struct Control {
  std::uint32_t source_count;
  std::uint32_t destination_count;
  std::uint32_t segment;
  std::int32_t core;
  Block scratch;
  Block task;
};

struct RoiControl {
  std::uint32_t source_count;
  std::uint32_t destination_count;
  std::uint32_t list_count;
  std::uint32_t segment;
  std::int32_t core;
  Block scratch;
  Block task;
};

// The library's booleans are ints.
// NOLINTBEGIN(readability-identifier-naming): the library's names
extern "C" {
int HI_MPI_SYS_Init();
int HI_MPI_SYS_MmzAlloc_Cached(std::uint64_t* physical, void** address, const char* name, const char* zone,
                               std::uint32_t size);
int HI_MPI_SYS_MmzFree(std::uint64_t physical, void* address);
int HI_MPI_SYS_MmzFlushCache(std::uint64_t physical, void* address, std::uint32_t size);
int HI_MPI_SVP_NNIE_LoadModel(const Block* file, Model* model);
int HI_MPI_SVP_NNIE_UnloadModel(Model* model);
int HI_MPI_SVP_NNIE_GetTskBufSize(std::uint32_t batch, std::uint32_t regions, const Model* model, std::uint32_t* sizes,
                                  std::uint32_t count);
int HI_MPI_SVP_NNIE_AddTskBuf(const Block* task);
int HI_MPI_SVP_NNIE_RemoveTskBuf(const Block* task);
int HI_MPI_SVP_NNIE_Forward(int* handle, const Blob* sources, const Model* model, const Blob* destinations,
                            const Control* control, int instant);
int HI_MPI_SVP_NNIE_ForwardWithBbox(int* handle, const Blob* sources, const Blob* regions, const Model* model,
                                    const Blob* destinations, const RoiControl* control, int instant);
int HI_MPI_SVP_NNIE_Query(int core, int handle, int* finished, int block);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace fovea::nnie::mpi
