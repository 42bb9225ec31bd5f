#pragma once

#include <string_view>
#include <vector>

#include "framework/support/files.hpp"

namespace fovea {

// Files for libraries that want a path, whose bytes never reach a disk. They lie in one folder until this ends.
class MemoryFiles {
 public:
  MemoryFiles() = default;
  ~MemoryFiles();
  MemoryFiles(const MemoryFiles&) = delete;
  MemoryFiles& operator=(const MemoryFiles&) = delete;

  // `name` may have folders.
  fs::path add(const fs::path& name, std::string_view bytes);

 private:
  ScratchFolder links_;
  std::vector<int> descriptors_;
};

}  // namespace fovea
