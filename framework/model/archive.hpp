// Files that hold several models: ZIP and tar archives, such as InsightFace's packs and MediaPipe's tasks.
#pragma once

#include <string>
#include <vector>

#include "framework/support/memory_files.hpp"

namespace fovea {

// By its ending.
bool is_archive(const fs::path& file);

// Puts the archive's models into `files`, or only the one whose file is called `wanted`, with or without its ending.
// Returns their paths in order of name. Recipes and all else stay in the archive, since a recipe can name code.
// Throws ConfigError if it is damaged, holds no such model, or expands to more than a model's limit.
std::vector<fs::path> unpack_models(const fs::path& archive, MemoryFiles& files, const std::string& wanted = {});

}  // namespace fovea
