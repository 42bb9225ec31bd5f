#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <functional>
#include "framework/image/geometry.hpp"
#include "framework/tensor/tensor.hpp"

namespace fovea {

// The tensors that a model gives for an input of some size.
struct Outputs {
  std::vector<Tensor> tensors;
  Size input;
};

// The work of the CPU between two segments of a network. From what the earlier ones have `made`, it fills the inputs
// that the next one has `wanted`. It shortens a list of regions to those that it wrote.
using Step = std::function<void(const Outputs& made, std::vector<Tensor>& wanted)>;

// A model's structure without its weights, the same from every back end. Families read it to recognise a model and to
// find where to cut it. A back end that cannot look inside its files gives only the ports.
struct Graph {
  enum class Op : std::uint8_t {
    other,
    constant,
    weights,  // a convolution or a product of matrices
    concat,
    sigmoid,
    softmax,
    leaky_relu,
    exp,
    power,
    multiply,
    reshape,  // or a broadcast
    convert,
    shape_of,
    norm,
    top_k,
    nms,
    roi_align,
  };

  // A tensor inside the model, with the operation that makes it.
  struct Value {
    Op op = Op::other;
    std::vector<int> inputs;
    ElementType type = ElementType::f32;
    Shape shape;
    std::vector<float> numbers;  // of a constant, without the axes along which it repeats; empty if many remain
    float step = 0;              // between the numbers that it can hold, if the graph rounds it to 8 bits
  };

  struct Port {
    std::string name;
    int value = 0;
  };

  std::vector<Value> values;  // each after its inputs
  Port input;                 // the picture
  std::vector<Port> other_inputs;
  int batch = 1;  // the pictures that the file takes at once, or 0 if it leaves that open; the ports show one
  Size input_size;
  bool free_size = false;  // the file leaves the size open, and `input_size` is only the one it was read at
  bool unbatched = false;  // the file takes one picture without an axis for the batch
  bool grey = false;       // the file takes one channel, which is mixed from RGB
  std::string colours;     // rgb, bgr, nv12 or nv21, if the file says what it takes
  int usual_batch = 1;     // what suits the device, if `batch` is open
  bool opaque = false;     // only the ports are known
  std::vector<Port> outputs;
  std::map<std::string, std::string> metadata;  // the file's own, and "format": its ending

  [[nodiscard]] Tensor tensor(const Port& port) const {
    return {.name = port.name, .type = values[port.value].type, .shape = values[port.value].shape};
  }

  [[nodiscard]] Outputs output_tensors() const {
    Outputs result{.input = input_size};
    for (const auto& port : outputs) result.tensors.push_back(tensor(port));
    return result;
  }

  [[nodiscard]] bool has(Op op) const;
  // The last value that `op` makes between the last weights and this output, or null.
  [[nodiscard]] const Value* applied(const std::string& output, Op op) const;
  [[nodiscard]] bool applies(const std::string& output, Op op) const { return applied(output, op) != nullptr; }
  [[nodiscard]] std::string meta(const std::string& key) const {
    return metadata.contains(key) ? metadata.at(key) : "";
  }
};

// For Value::numbers. Anchors are stored once for every cell of a grid, in five dimensions; weights have at most four,
// or are many.
std::vector<float> distinct_numbers(const Shape& shape, std::vector<float> numbers);

}  // namespace fovea
