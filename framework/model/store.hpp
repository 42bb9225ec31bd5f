// From the name that a user gives for a model to files on this machine.
#pragma once

#include <string>

#include <memory>
#include "framework/config/settings.hpp"
#include "framework/support/files.hpp"
#include "framework/support/memory_files.hpp"

namespace fovea {

struct LocatedModel {
  fs::path file;
  fs::path known_recipe;  // in configs/models, if the model was asked for by its name there
  fs::path archive;       // that `file` was unpacked from, if any
  std::shared_ptr<MemoryFiles> unpacked;
  std::string network;  // among those that `file` itself holds
};

// `name` is a path, a file name on FOVEA_MODEL_PATH, a model in configs/models, or hf:OWNER/NAME.
// The last two are fetched into the cache on first use, which is announced on standard error.
LocatedModel locate_file(const std::string& name);

// The same for one model. Of an archive that is the one called `network`, or its only one.
LocatedModel locate_model(const std::string& name, const std::string& network = {});

// The recipe entries that files state for a model: those of the known model that has this name or this SHA-256,
// under `model_info`, under those of the MODEL.yaml beside it.
Settings stated_recipe(const LocatedModel& model, const std::string& digest, const Settings& model_info);

}  // namespace fovea
