#pragma once

#include <cstdint>

#include "framework/support/files.hpp"

namespace fovea {

enum class Completeness : std::uint8_t { unknown, whole, truncated };

// Compares an MP4, QuickTime, AVI or Matroska file with the length that its own headers state. Demuxers end a
// truncated one as if it were whole. Other formats state no length.
Completeness check_container(const fs::path& path);

}  // namespace fovea
