#pragma once

#include <cstdio>
#include <functional>

#include "framework/backends/sophgo/runtime.hpp"

namespace fovea::sophgo {

// A file on a device, in a runtime of its own, since the names of nets must differ within one. It is thread-safe.
//
// The files on a device share their working memory. When a later one needs more, the bmrt of tpu-mlir 1.31 frees it,
// though the earlier ones go on writing there. So a file that is no longer the latest is loaded again before it runs.
class Bmodel {
 public:
  // Throws ConfigError if the file is damaged or for another chip.
  Bmodel(std::shared_ptr<Tpu> tpu, fs::path path);
  ~Bmodel();
  Bmodel(const Bmodel&) = delete;
  Bmodel& operator=(const Bmodel&) = delete;

  [[nodiscard]] const Tpu& tpu() const { return *tpu_; }
  [[nodiscard]] const fs::path& path() const { return path_; }

  std::vector<std::string> names();
  // The description is valid only during the call.
  void describe(const std::string& name, const std::function<void(const bm::Net&)>& read);
  // Blocks until the outputs, and their shapes, are ready.
  void run(const std::string& name, const std::vector<bm::Buffer>& inputs, std::vector<bm::Buffer>& outputs);

 private:
  void load();

  std::shared_ptr<Tpu> tpu_;
  fs::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;  // open, since the path may come to name another file or none
  std::shared_ptr<void> runtime_;                         // this and the next are guarded by the device's mutex
  int files_when_loaded_ = 0;
};

}  // namespace fovea::sophgo
