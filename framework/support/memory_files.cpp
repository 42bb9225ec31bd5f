#include "framework/support/memory_files.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "framework/support/error.hpp"

namespace fovea {

MemoryFiles::~MemoryFiles() {
  for (const int descriptor : descriptors_) close(descriptor);
}

fs::path MemoryFiles::add(const fs::path& name, std::string_view bytes) {
  const int descriptor = descriptors_.emplace_back(memfd_create("fovea", MFD_CLOEXEC));
  const auto target = fmt::format("/proc/self/fd/{}", descriptor);
  if (descriptor < 0 || !(std::ofstream(target, std::ios::binary) << bytes).flush()) {
    throw Error("cannot hold {} in memory: {}", name.string(), last_error());
  }
  auto path = links_.path();
  for (const auto& part : name.relative_path()) path /= part == ".." ? "_" : part;
  fs::create_directories(path.parent_path());
  fs::create_symlink(target, path);
  return path;
}

}  // namespace fovea
