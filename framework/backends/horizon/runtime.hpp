// libdnn with owners for its memory, and with Fovea's errors and tensors.
#pragma once

#include "framework/backends/horizon/dnn.hpp"
#include "framework/model/vendor_library.hpp"
#include "framework/tensor/tensor.hpp"

namespace fovea::horizon {

enum class Chip : std::uint8_t { x3, x5 };

struct Runtime {
  // Throws ConfigError if the library is missing, or is of a version with other layouts.
  explicit Runtime(const VendorLibrary::Source& source);

  // Throws Error unless `status` is success.
  void check(int status, const std::string& action) const;

  VendorLibrary library;
  std::string version;
  decltype(&dnn::hbDNNGetErrorDesc) explain;  // may be null
  Chip chip;
  FOVEA_IMPORT(open, dnn, hbDNNInitializeFromFiles);
  FOVEA_IMPORT(close, dnn, hbDNNRelease);
  FOVEA_IMPORT(model_names, dnn, hbDNNGetModelNameList);
  FOVEA_IMPORT(model, dnn, hbDNNGetModelHandle);
  FOVEA_IMPORT(input_count, dnn, hbDNNGetInputCount);
  FOVEA_IMPORT(input_name, dnn, hbDNNGetInputName);
  FOVEA_IMPORT(input_source, dnn, hbDNNGetInputSource);
  FOVEA_IMPORT(input, dnn, hbDNNGetInputTensorProperties);
  FOVEA_IMPORT(output_count, dnn, hbDNNGetOutputCount);
  FOVEA_IMPORT(output_name, dnn, hbDNNGetOutputName);
  FOVEA_IMPORT(output, dnn, hbDNNGetOutputTensorProperties);
  FOVEA_IMPORT(infer, dnn, hbDNNInfer);
  FOVEA_IMPORT(infer_regions, dnn, hbDNNRoiInfer);
  FOVEA_IMPORT(wait, dnn, hbDNNWaitTaskDone);
  FOVEA_IMPORT(release, dnn, hbDNNReleaseTask);
  FOVEA_IMPORT(allocate, dnn, hbSysAllocCachedMem);
  FOVEA_IMPORT(flush, dnn, hbSysFlushMem);
  FOVEA_IMPORT(free, dnn, hbSysFreeMem);
};

// Contiguous, cached memory that the BPU can reach. It starts as zeros.
class Memory {
 public:
  Memory(const Runtime& runtime, std::int64_t bytes);
  ~Memory();
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(block_.address); }
  [[nodiscard]] std::int64_t size() const { return block_.size; }
  // Some of its bytes.
  [[nodiscard]] dnn::Block part(std::int64_t offset, std::int64_t bytes) const;
  void flush(dnn::Flush how);

 private:
  const Runtime& runtime_;
  dnn::Block block_{};
};

// An input or an output of a model.
struct Port {
  // Throws ConfigError for a type that Fovea cannot read.
  Port(const std::string& name, const dnn::Properties& stated);

  // With rows as long as those of `pixels`, which is NV12.
  [[nodiscard]] dnn::Properties for_picture(const Tensor& pixels, dnn::Type type) const;

  dnn::Properties properties;
  Tensor tensor;  // without data
  std::int64_t bytes;
};

// Without data, and with the pitch that the BPU needs.
Tensor nv12_tensor(const std::string& name, std::int64_t count, std::int64_t width, std::int64_t height);

}  // namespace fovea::horizon
