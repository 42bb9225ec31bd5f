#pragma once

#include <memory>
#include <set>
#include <vector>

#include "pipelines/deployment.hpp"

namespace fovea {

// Adds to the deployment's mistakes what its outputs would refuse, and files that they would take from `taken`, which
// are those that the run reads.
void check_outputs(Deployment& deployment, std::vector<fs::path> taken);

// The files, sockets and queues that the streams of a run share. They are held from before the first stream starts
// until after the last has ended.
using OpenOutputs = std::set<std::shared_ptr<void>>;

// Files of lines that `before` has are opened anew, in case they were renamed. Throws ConfigError.
OpenOutputs open_outputs(const Deployment& deployment, const OpenOutputs& before);

}  // namespace fovea
