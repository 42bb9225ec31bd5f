// ONNX Runtime does not show a model's graph, so that is read and changed in the file's own bytes.
#pragma once

#include "framework/model/graph.hpp"
#include "framework/support/files.hpp"

namespace fovea::onnx {

// From the numbers in onnx.proto. Booleans are bytes.
ElementType to_type(std::int64_t number);

struct Input {
  std::string name;
  std::int64_t type;  // its number in onnx.proto
  Shape shape;
};

class OnnxFile {
 public:
  explicit OnnxFile(const fs::path& path);
  OnnxFile(const OnnxFile&) = delete;
  OnnxFile& operator=(const OnnxFile&) = delete;

  [[nodiscard]] std::vector<Input> inputs() const;
  [[nodiscard]] std::vector<std::string> outputs() const;
  // Of the constants and of all that the operations make, in the order that `add_operations` gives them.
  [[nodiscard]] std::vector<std::string> values() const;

  // The model with these inputs and outputs, and only the operations between them.
  [[nodiscard]] std::string between(const std::vector<Input>& inputs, const std::vector<std::string>& outputs) const;
  // The model with an output for the shape of each value. Its name is the value's and `shape_mark`.
  [[nodiscard]] std::string showing_shapes(const std::vector<Input>& inputs) const;
  static constexpr std::string_view shape_mark = "#shape";

  // Fills in a graph that has only the ports.
  void add_operations(Graph& graph, const std::map<std::string, Shape>& shapes) const;
  void add_metadata(Graph& graph) const;

 private:
  [[nodiscard]] std::string rebuilt(const std::vector<Input>& inputs, const std::string& nodes,
                                    const std::vector<std::string>& outputs) const;

  std::string bytes_;
  std::string_view graph_;
};

// A model that passes one number through.
std::string smallest_model();

}  // namespace fovea::onnx
