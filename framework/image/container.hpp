#pragma once

#include "framework/support/files.hpp"

namespace fovea {

// Whether an MP4, QuickTime, AVI or Matroska file is shorter than its own headers say. Demuxers end such a file as if
// it were whole. Other formats state no length, and give false.
bool is_truncated_container(const fs::path& path);

}  // namespace fovea
