// From a model file and the name of a device to a back end.
#pragma once

#include <span>

#include "framework/model/backend.hpp"

namespace fovea {

struct DeviceKind {
  const char* name;
  const char* module;
  std::vector<std::string> endings;  // of the files that it runs
  bool numbered = false;             // a machine may have several
  const char* stand_in = nullptr;    // with `auto`, the device to try if this one cannot take the file
};

// With `auto`, a file runs on the first that lists its ending.
std::span<const DeviceKind> device_kinds();

// The devices to try for this file, in order. Throws ConfigError if the file or the device is unknown, or if they do
// not go together.
std::vector<std::string> devices_for(const fs::path& file, const std::string& device);

// Its module is opened on first use. The back end ends with its last user, so that its library's threads are gone
// before the process exits.
std::shared_ptr<Backend> find_backend(const std::string& device);

// libfovea-NAME.so. Throws Error if it is not installed.
fs::path find_module(const std::string& name);

// Whether some back end reads files with this ending.
bool is_model(const fs::path& file);

}  // namespace fovea
