#pragma once

#include "framework/model/model.hpp"
#include "pipelines/deployment.hpp"

namespace fovea {

// Throws ConfigError for what the stages' elements would refuse at their start, and for `objects` that no earlier stage
// can find.
void check_stages(const Deployment& deployment, const std::map<std::string, std::shared_ptr<Model>>& models);

}  // namespace fovea
