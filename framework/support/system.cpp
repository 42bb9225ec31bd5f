#include "framework/support/system.hpp"

#include <dlfcn.h>
#include <malloc.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <thread>

#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {

double cpu_quota(const fs::path& mount, const fs::path& group) {
  double cpus = std::numeric_limits<double>::infinity();
  for (fs::path level = group.relative_path();; level = level.parent_path()) {
    const auto folder = mount / level;
    double quota = 0;
    double period = 0;
    // Version 2 has "QUOTA PERIOD" or "max PERIOD" in one file; version 1 has two files, and -1 for no quota.
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) cpus = std::min(cpus, quota / period);
    if (level.empty()) return cpus;
  }
}

int usable_cpus() {
  static const int count = [] {
    cpu_set_t mask;
    double cpus = std::thread::hardware_concurrency();
    if (sched_getaffinity(getpid(), sizeof mask, &mask) == 0) cpus = CPU_COUNT(&mask);
    std::ifstream groups("/proc/self/cgroup");
    for (std::string id, controllers, group;
         std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
      cpus = std::min(cpus, cpu_quota(fs::path("/sys/fs/cgroup") / controllers, group));
    }
    return std::max(1, static_cast<int>(std::ceil(cpus)));
  }();
  return count;
}

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<fs::path> search_path(const char* name) {
  const auto folders = split(environment(name), ":");
  return {folders.begin(), folders.end()};
}

void* library_symbol(const fs::path& library, const char* name) {
  void* loaded = dlopen(fs::absolute(library).c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* symbol = loaded != nullptr ? dlsym(loaded, name) : nullptr;
  if (symbol == nullptr) throw Error("cannot load {}", dlerror());
  return symbol;
}

fs::path library_dir() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&library_dir), &library);
  return fs::absolute(library.dli_fname).parent_path();
}

fs::path data_dir() {
  if (auto chosen = environment("FOVEA_DATA_DIR"); !chosen.empty()) return chosen;
  return library_dir() / FOVEA_DATA_FROM_LIBRARY;
}

fs::path cache_dir() {
  if (auto chosen = environment("FOVEA_CACHE_DIR"); !chosen.empty()) return chosen;
  if (auto cache = environment("XDG_CACHE_HOME"); !cache.empty()) return fs::path(cache) / "fovea";
  // Not a shared temporary folder: what is cached gets executed.
  const auto home = environment("HOME");
  return fs::path(home.empty() ? "/var/cache" : home + "/.cache") / "fovea";
}

fs::path vendor_dir() {
  const auto chosen = environment("FOVEA_VENDOR_DIR");
  return chosen.empty() ? cache_dir() / "vendor" : fs::path(chosen);
}

}  // namespace fovea
