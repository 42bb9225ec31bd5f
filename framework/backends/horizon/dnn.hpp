// The part of Horizon's libdnn that Fovea uses, as in its versions 1.18 to 1.24. tests/backends/test_vendor_headers.py
// holds it against the vendor's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace fovea::horizon::dnn {

// Statuses; 0 is success.
inline constexpr int invalid_argument = -6000001;
inline constexpr int invalid_model = -6000002;
inline constexpr int out_of_memory = -6000007;
inline constexpr int timeout = -6000008;
inline constexpr int too_many_tasks = -6000009;
inline constexpr int task_failed = -6000012;
inline constexpr int incompatible_model = -6000014;
inline constexpr int misuse = -6000015;

inline constexpr std::size_t most_tasks = 32;
inline constexpr int pitch_step = 16;  // of a picture's rows, and of its address

// NOLINTBEGIN(performance-enum-size): the library's sizes
enum class Type : std::int32_t {
  y,
  nv12,
  nv12_separate,
  yuv444,
  rgb,
  bgr,
  s8 = 8,
  u8,
  f16,
  s16,
  f32 = 13,
  s32,
  s64 = 17
};
enum class Order : std::int32_t { nhwc = 0, nchw = 2, none = 255 };
enum class Scaling : std::int32_t { none, shift, scale };
enum class Source : std::int32_t { memory, resizer, pyramid };
enum class Flush : std::int32_t { invalidate = 1, clean = 2 };
// NOLINTEND(performance-enum-size)

struct Block {
  std::uint64_t physical;
  void* address;
  std::uint32_t size;
};

struct Sides {
  std::array<std::int32_t, 8> sides;
  std::int32_t rank;
};

struct Shifts {
  std::int32_t count;
  std::uint8_t* values;
};

struct Scales {
  std::int32_t count;
  float* values;
  std::int32_t zero_count;
  std::int8_t* zeros;
};

struct Properties {
  Sides valid;
  Sides aligned;
  Order order;
  Type type;
  Shifts shifts;
  Scales scales;
  Scaling scaling;
  std::int32_t axis;
  std::int32_t bytes;
  std::array<std::int32_t, 8> strides;
};

struct Buffer {
  std::array<Block, 4> blocks;
  Properties properties;
};

// All four name pixels that are inside.
struct Roi {
  std::int32_t left;
  std::int32_t top;
  std::int32_t right;
  std::int32_t bottom;
};

struct Control {
  std::int32_t cores;  // a mask, or 0 for any
  std::int32_t dsp_cores;
  std::int32_t priority;
  std::int32_t more;
  std::int64_t rank;  // among equal priorities, the smaller goes first
  std::array<std::int32_t, 2> reserved;
};

// NOLINTBEGIN(readability-identifier-naming): the library's names
extern "C" {
const char* hbDNNGetVersion();
const char* hbDNNGetErrorDesc(int status);  // not on the X3
int hbDNNInitializeFromFiles(void** pack, const char** paths, int count);
int hbDNNRelease(void* pack);
int hbDNNGetModelNameList(const char*** names, int* count, void* pack);
int hbDNNGetModelHandle(void** model, void* pack, const char* name);
int hbDNNGetInputCount(int* count, void* model);
int hbDNNGetInputName(const char** name, void* model, int index);
int hbDNNGetInputSource(Source* source, void* model, int index);
int hbDNNGetInputTensorProperties(Properties* properties, void* model, int index);
int hbDNNGetOutputCount(int* count, void* model);
int hbDNNGetOutputName(const char** name, void* model, int index);
int hbDNNGetOutputTensorProperties(Properties* properties, void* model, int index);
int hbDNNInfer(void** task, Buffer** outputs, const Buffer* inputs, void* model, Control* control);
int hbDNNRoiInfer(void** task, Buffer** outputs, const Buffer* inputs, Roi* rois, int count, void* model,
                  Control* control);
int hbDNNWaitTaskDone(void* task, int milliseconds);
int hbDNNReleaseTask(void* task);
int hbSysAllocCachedMem(Block* block, std::uint32_t size);
int hbSysFlushMem(Block* block, Flush flush);
int hbSysFreeMem(Block* block);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace fovea::horizon::dnn
