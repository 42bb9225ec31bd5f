// Files that hold several models: ZIP and tar archives, such as InsightFace's packs and MediaPipe's tasks.
#pragma once

#include <string>
#include <vector>

#include "framework/support/memory_files.hpp"

namespace fovea {

// By its ending.
bool is_archive(const fs::path& file);

// Puts the archive's models into `files`, or those called `wanted`, with or without their folders and ending.
// Returns their paths in order of name. Recipes and all else stay in the archive, since a recipe can name code.
// Throws ConfigError if it is damaged, holds no such model, or expands to more than a model's limit.
std::vector<fs::path> unpack_models(const fs::path& archive, MemoryFiles& files, const std::string& wanted = {});

// The path in the archive of one that unpack_models gave.
std::string name_in_archive(const fs::path& archive, const fs::path& unpacked);

}  // namespace fovea
