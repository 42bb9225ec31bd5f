// Field numbers in onnx.proto.
#pragma once

#include "framework/support/protobuf.hpp"

namespace fovea::onnx {

inline constexpr int model_version = 1;
inline constexpr int model_graph = 7;
inline constexpr int model_opset = 8;
inline constexpr int model_metadata = 14;
inline constexpr int opset_version = 2;
inline constexpr int entry_key = 1;
inline constexpr int entry_value = 2;
inline constexpr int graph_node = 1;
inline constexpr int graph_name = 2;
inline constexpr int graph_constant = 5;
inline constexpr int graph_input = 11;
inline constexpr int graph_output = 12;
inline constexpr int graph_notes = 13;
inline constexpr int port_name_field = 1;
inline constexpr int port_type = 2;
inline constexpr int type_tensor = 1;
inline constexpr int type_element = 1;
inline constexpr int type_shape = 2;
inline constexpr int shape_side = 1;
inline constexpr int side_length = 1;
inline constexpr int node_input = 1;
inline constexpr int node_output = 2;
inline constexpr int node_operator = 4;
inline constexpr int node_attribute = 5;
inline constexpr int attribute_name = 1;
inline constexpr int attribute_tensor = 5;
inline constexpr int attribute_graph = 6;
inline constexpr int attribute_type = 20;
inline constexpr int tensor_side = 1;
inline constexpr int tensor_type = 2;
inline constexpr int tensor_floats = 4;
inline constexpr int tensor_name = 8;
inline constexpr int tensor_bytes = 9;

}  // namespace fovea::onnx
