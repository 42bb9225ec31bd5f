#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "framework/image/geometry.hpp"
#include "framework/support/system.hpp"

namespace fovea {

struct Object {
  Box box;
  float score = 0;
  int class_id = -1;  // -1 for a detection from an element that gives only a label
  std::string label;
};

// Where the time of one frame went, summed over its models.
struct Timing {
  Seconds waiting{};  // for the device
  Seconds sampling{};
  Seconds engine{};
  Seconds postprocess{};
  Size input;  // that the last model ran at

  Timing& operator+=(const Timing& other);
};

// All that is known about one frame. Every output is a rendering of this.
struct FrameResult {
  std::string stream;
  std::int64_t frame = 0;                     // counted from 0 by the source
  Seconds time{};                             // from the first frame of the stream
  std::chrono::system_clock::time_point utc;  // when the frame reached Fovea
  Clock::time_point arrived;                  // the same moment, for measuring
  std::string file;                           // the name of a still; empty for video
  Size size;                                  // of the frame that the boxes lie in
  std::vector<Object> objects;
  Timing timing;
};

// Maps the boxes, clips them to `bounds`, and removes the objects that are left with no area.
void move_objects(std::vector<Object>& objects, const Affine& map, const Rect& bounds);

// One line of JSON, with its newline.
std::string json_line(const FrameResult& result);

}  // namespace fovea
