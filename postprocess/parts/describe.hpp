// What families say about models.
#pragma once

#include <initializer_list>
#include <utility>

#include "framework/model/family.hpp"

namespace fovea {

// Sets entries that are usual for a family, and that the graph does not show.
void assume(Settings& recipe, std::initializer_list<std::pair<const char*, const char*>> entries);

// RGB with ImageNet's mean and deviation, fitted as `fit` says.
void assume_imagenet_input(Settings& recipe, const char* fit);

// RGB from 0 to 1, which torchvision's detectors normalise themselves. They keep a picture's proportions.
void assume_torchvision_input(const Graph& graph, Settings& recipe);

// Sets `activation` to what the scores in `output` still need: nothing if the graph squashes them, or else `usual`.
void describe_scores(const Graph& graph, const std::string& output, const char* usual, Settings& recipe);

// Sets `activation` for heads that either all end in a sigmoid where they need one, or all give logits.
void describe_heads(const Graph& graph, Settings& recipe);

// Throws the error for outputs that a family cannot read. `expected` says what it can.
[[noreturn]] void refuse_outputs(const Family& family, const Outputs& outputs, const char* expected);

}  // namespace fovea
