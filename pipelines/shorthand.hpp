// What `fovea run` and Python's `fovea.run` take in place of a deployment, or add to one.
#pragma once

#include "pipelines/deployment.hpp"

namespace fovea {

// One for each kind of output, those of a tracker, `only` and `folder`, and those of a model and a source.
const Keys& shorthand_keys();

// `operands` are sources, or one deployment's file. Entries of `options` that are not shorthand are left alone.
Deployment shorthand_deployment(const std::vector<std::string>& operands, Settings options);

}  // namespace fovea
