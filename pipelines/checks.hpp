// All that can be found wrong with a deployment before it starts. What is found is added to its `mistakes`.
#pragma once

#include "framework/model/model.hpp"
#include "pipelines/deployment.hpp"

namespace fovea {

using Models = std::map<std::string, std::shared_ptr<Model>>;

// Makes every check, and returns the models that could be loaded.
Models check_deployment(Deployment& deployment);

// Returns the files that the source reads; none for a camera on the network. Throws ConfigError.
std::vector<fs::path> check_source(const Deployment::Source& source);

// What the stages' elements would refuse at their start, and `objects` that no earlier stage can find.
void check_stages(Deployment& deployment, const Models& models);

}  // namespace fovea
