#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/model/model.hpp"

namespace fovea {

// Up to `count` frames spread evenly over a video file or a folder of stills, fitted and ordered as the model's recipe
// says but not normalised. Each is [3, height, width]. Throws if the source is missing, damaged or empty.
std::vector<std::vector<std::uint8_t>> calibration_frames(const std::string& uri, const Model& model, size_t count);

}  // namespace fovea
