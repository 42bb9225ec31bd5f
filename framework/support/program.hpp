#pragma once

#include "framework/support/files.hpp"

namespace fovea {

// Runs a program, with no shell, and keeps all that it prints in `log`. Returns whether it succeeded. If it cannot be
// started, throws an Error that ends with `remedy`.
bool run_program(std::vector<std::string> command, const fs::path& log, const std::string& remedy);

}  // namespace fovea
