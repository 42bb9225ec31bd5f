#pragma once

#include <memory>
#include <string>

#include "framework/model/job.hpp"

namespace fovea {

// The finished job for the first frame of a source, from the same elements that a run has. `model` has the keys of a
// model. Throws Error if there is no such frame.
std::shared_ptr<const Job> first_job(const std::string& uri, const Settings& model);

}  // namespace fovea
