#pragma once

#include <vector>

#include "framework/model/job.hpp"

namespace fovea {

// Saves what a finished job's model got and gave: input.npy in the order of the file's input, input.png with the
// normalisation undone, and output-NAME.npy for each output. Returns the files. Throws ConfigError rather than
// replace one that is not from a dump.
std::vector<fs::path> dump_tensors(const Job& job, const fs::path& folder);

}  // namespace fovea
