#pragma once

#include "framework/model/backend.hpp"

namespace fovea {

// What an OpenFile also is if its back end can hand a graph to other tools.
class GraphWriter {
 public:
  virtual ~GraphWriter() = default;
  // Writes the graph that `plan` would compile as OpenVINO IR in standard operations: `file`, and a .bin beside it.
  virtual void write_graph(const Plan& plan, const fs::path& file) = 0;
};

}  // namespace fovea
