// From a model file to OpenVINO's graph, and from that to Fovea's.
#pragma once

#include <openvino/runtime/core.hpp>

#include "framework/model/backend.hpp"

namespace fovea::openvino {

struct ReadModel {
  std::shared_ptr<ov::Model> model;
  ov::OutputVector values;  // numbered as in Graph::values
  bool channels_last = false;
  bool free_size = false;
  Size size;

  // Gives the model one picture of this size as its input.
  void resize(Size wanted);
};

// Reads a model that takes one colour picture. `size` is used if the file leaves the size open.
ReadModel read_model(ov::Core& core, const fs::path& file, Size size);

Graph to_graph(const ReadModel& read, const fs::path& file);

ElementType to_type(ov::element::Type type);
Shape to_shape(const ov::PartialShape& shape);
std::string port_name(const ov::Output<const ov::Node>& port);

}  // namespace fovea::openvino
