// Changes to a graph that leave its results as they are.
#pragma once

#include <cstdint>
#include <openvino/core/extension.hpp>
#include <openvino/core/model.hpp>

#include "framework/image/geometry.hpp"

namespace fovea::openvino {

// YOLOX and early YOLOv5 open with slices that rearrange pixels, which OpenVINO runs as slow reference code. With the
// convolution after them they equal one convolution of twice the size and stride 2. Needs static shapes.
void fold_focus(ov::Model& model);

// Exports bake the size of feature maps into Reshape operations (attention, channel shuffles). This changes those
// sizes from the ones for an input of `from` to the ones for `to`.
void resize_baked_maps(ov::Model& model, Size from, Size to);

enum class Quantisation : std::uint8_t {
  none,
  before_weights,  // only the inputs of convolutions and matrix products are rounded, as `fovea optimize` does it
  other,
};

Quantisation quantisation_of(const ov::Model& model);

// Replaces SiLU after convolutions that give float32 on x86 CPUs with a faster operation. Needs static shapes.
// A value may then round to the next byte, which later layers spread as they do all rounding.
void use_fast_silu(ov::Model& model);
// Its last step: on a CPU that suits ByteLayer, each Join takes in the quantised convolutions before it.
void fuse_layers(ov::Model& model);

// Lets a Core read back a saved model that holds that operation.
std::shared_ptr<ov::Extension> fast_silu_extension();

}  // namespace fovea::openvino
