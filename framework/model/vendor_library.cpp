#include "framework/model/vendor_library.hpp"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include "framework/support/error.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea {

VendorLibrary::VendorLibrary(const Source& source) {
  auto files = split(source.variable != nullptr ? environment(source.variable) : "", ":");
  const bool chosen = !files.empty();
  if (!chosen) files = source.files;
  names_ = fmt::to_string(fmt::join(files, ", "));
  for (const auto& file : files) {
    handles_.push_back(dlopen(file.c_str(), RTLD_LAZY | (source.global ? RTLD_GLOBAL : RTLD_LOCAL)));
    if (handles_.back() != nullptr) continue;
    throw ConfigError(Fault::no_device, "cannot load {}; {}", dlerror(),
                      chosen ? fmt::format("check {}", source.variable) : source.remedy);
  }
}

void* VendorLibrary::find(const char* name) const {
  for (void* handle : handles_) {
    if (void* symbol = dlsym(handle, name)) return symbol;
  }
  return nullptr;
}

void* VendorLibrary::require(const char* name) const {
  if (void* symbol = find(name)) return symbol;
  throw ConfigError(Fault::no_device, "there is no {} in {}, so Fovea cannot use that version", name, names_);
}

}  // namespace fovea
