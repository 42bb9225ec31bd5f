#pragma once

#include <string>

#include "framework/support/files.hpp"

namespace fovea {

// Fetches `url` into `target`, which appears only if the content has the given SHA-256.
// Gives up after 5 s without a connection or 20 s without data.
void download(const std::string& url, const std::string& digest, const fs::path& target);

}  // namespace fovea
