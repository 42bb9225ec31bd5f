// Installing and running the tools of chip vendors, which live in vendor_dir().
#pragma once

#include <string>
#include <vector>

#include "framework/config/settings.hpp"
#include "framework/support/files.hpp"

namespace fovea::cli {

struct VendorTool {
  const char* folder;  // in vendor_dir(); python/install_vendor.py knows the tool by this name
  const char* what;
  const char* size;
  const char* licence;
  bool portable = false;  // it also runs on Arm
};

inline constexpr const char* horizon_licence = "proprietary: (C) D-Robotics, all rights reserved";
inline constexpr const char* sophgo_licence = "BSD-2-Clause, apart from its third-party parts and runtime libraries";

// The flag that answers the question of `install`.
Keys consent_keys();

// The tool's folder. If it is absent, this says what would be installed and does so once the user agrees, on a
// terminal or with the flag. Throws ConfigError otherwise.
fs::path install(const VendorTool& tool, const Settings& options);

// Runs a script of python/, and returns what it prints. Throws Error with that text if it fails.
std::string run_script(const fs::path& python, const char* script, const std::vector<std::string>& arguments);

}  // namespace fovea::cli
