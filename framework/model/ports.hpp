// What back ends have in common in describing a file's inputs and outputs.
#pragma once

#include "framework/model/graph.hpp"
#include "framework/support/files.hpp"

namespace fovea {

// Few files say which axis holds a picture's channels, but those are few.
Layout likely_layout(const Shape& shape);

// Which of a model's inputs is the picture: the largest with three channels, or else with one.
size_t find_picture(const std::vector<Shape>& shapes);

// A file's inputs as a plan that is not `as_is` wants them: with the picture first, and its channels on the second
// axis. Throws ConfigError if none is a picture.
std::vector<Tensor> picture_first(std::vector<Tensor> inputs);

// The free sides of an input besides the picture follow it: the first is the batch, and two more are its height and
// width. Any others are 1.
Shape following_picture(Shape stated, std::int64_t batch, Size picture);

// The shape of an input for a plan that is `as_is`. Throws ConfigError if `given` leaves it open or does not suit it.
Shape given_shape(const std::string& name, const Shape& stated, const std::map<std::string, Shape>& given);

// The graph of a file that shows only its ports. `inputs` are as the file has them, with no side open.
Graph graph_of_ports(const fs::path& file, const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs);

std::vector<Tensor> without_data(std::vector<Tensor> tensors);

}  // namespace fovea
