#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/model/model.hpp"

namespace fovea {

// A picture that is fitted and ordered as a model's recipe says, but not normalised.
struct CalibrationFrame {
  Size size;
  std::vector<std::uint8_t> planes;  // [3, height, width]

  [[nodiscard]] Image image(ChannelOrder order) const;
};

// Up to `count` frames spread evenly over a video file or a folder of stills. Those of a video are shaped as for
// `subject`. Throws if the source is missing, damaged or empty.
std::vector<CalibrationFrame> calibration_frames(const std::string& uri, const Model& model, size_t count,
                                                 Subject subject);

struct Footage {
  std::vector<CalibrationFrame> calibration;
  std::vector<CalibrationFrame> held_out;
};

// Takes the two sets from different stretches of each source, with gaps between them, since neighbouring frames are
// nearly the same picture. The counts are the most for all sources together.
Footage split_footage(const std::vector<std::string>& uris, const Model& model, size_t calibration_count,
                      size_t held_out_count);

}  // namespace fovea
