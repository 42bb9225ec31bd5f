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
  bool unbatched = false;  // these two and `batch` are as in Graph
  bool grey = false;
  Size size;

  int batch = 1;
  std::vector<Shape> other_inputs;  // as the file has them

  // Gives the model pictures of this size as its input. `count` is used if the file leaves the batch open.
  void resize(Size wanted, const ov::Dimension& count = 1);
};

// Where it can, makes the model's first input a batch of pictures with three channels.
void adapt_inputs(ReadModel& read);

// An ONNX file in a form that OpenVINO reads rightly; empty if it needs no change.
std::string mend_empty_constants(std::string_view onnx);

// The key of a note on a node, to be added to its output's name, where neither that nor its shape tells what it holds.
inline constexpr const char* name_suffix = "fovea_name_suffix";

// Teach a Core the operators of common models that it lacks or gets wrong.
std::vector<std::shared_ptr<ov::Extension>> missing_operators();

// OpenVINO removes a Slice before a GatherElements even if it cuts another axis, as in YOLO26's heads, and then fails.
void keep_slices(ov::Model& model);

std::shared_ptr<ov::Model> read_as_is(ov::Core& core, const fs::path& file);

// Reads a model that takes a picture. `size` is used if the file leaves the size open.
ReadModel read_model(ov::Core& core, const fs::path& file, Size size);

Graph to_graph(const ReadModel& read, const fs::path& file);

ElementType to_type(ov::element::Type type);
Shape to_shape(const ov::PartialShape& shape);
std::string port_name(const ov::Output<const ov::Node>& port);

}  // namespace fovea::openvino
