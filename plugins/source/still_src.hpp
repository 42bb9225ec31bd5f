#pragma once

#include <functional>
#include <string>
#include <vector>

#include "framework/support/files.hpp"
#include "plugins/base/element.hpp"

namespace fovea::gst {

struct StillEvents {
  std::function<void(const fs::path& file)> next;          // its frame is pushed next, by the calling thread
  std::function<void(const std::string& reason)> skipped;  // a file could not be decoded
};

// Adds to `bin` a source that gives the files as upright BGR frames, one for each second of stream time, with new caps
// whenever the size changes.
GstElement* add_still_src(GstElement* bin, std::vector<fs::path> files, StillEvents events);

}  // namespace fovea::gst
