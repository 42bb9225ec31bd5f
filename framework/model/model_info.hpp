// MODEL.modelinfo: the INI file in which GStreamer's inference elements find how to feed a model and what to call its
// outputs.
#pragma once

#include <map>
#include <string>

#include "framework/config/settings.hpp"
#include "framework/model/graph.hpp"
#include "framework/support/files.hpp"

namespace fovea {

// A name by which GStreamer's decoders know an output.
struct TensorId {
  std::string id;
  bool column_major = false;
};

struct ModelInfo {
  std::string group;
  std::map<std::string, TensorId> outputs;  // by the name in the graph
  Settings recipe;                          // what it says of the family and the input
};

// Empty if there is no such file. Throws ConfigError, with the line, for one that is not understood.
ModelInfo read_model_info(const fs::path& model, const Graph& graph);

}  // namespace fovea
