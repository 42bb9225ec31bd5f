#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "framework/support/files.hpp"

namespace fovea {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// The CPUs that this process may use: its affinity mask, capped by its control group's quota.
int usable_cpus();

// The tightest CPU quota on `group` and the groups above it under `mount`, in CPUs; infinite if there is none.
double cpu_quota(const fs::path& mount, const fs::path& group);

// Gives back to the system what was freed. Compiling and decoding leave tens of megabytes in their threads' heaps.
void release_free_memory();

// An environment variable; empty if unset.
std::string environment(const char* name);

// The folders in a colon-separated environment variable.
std::vector<fs::path> search_path(const char* name);

// A function of a shared library, which then stays loaded. Throws Error with the loader's message.
void* library_symbol(const fs::path& library, const char* name);
template <typename Function>
Function* library_function(const fs::path& library, const char* name) {
  return reinterpret_cast<Function*>(library_symbol(library, name));
}

fs::path library_dir();  // where libfovea is
fs::path data_dir();     // holds configs/ and python/
fs::path cache_dir();    // downloads, exports and compiled models
fs::path vendor_dir();   // NPU vendors' compilers and simulators

}  // namespace fovea
