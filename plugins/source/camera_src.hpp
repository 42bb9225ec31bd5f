#pragma once

#include <mutex>

#include "plugins/base/element.hpp"
#include "plugins/source/camera.hpp"
#include "plugins/status.hpp"

namespace fovea::gst {

// Adds to `bin` a live source that reads the camera, and connects again whenever it fails or falls silent. Downstream
// sees one stream whose time always rises, with a notice when the camera goes down or comes up. `status` must outlive
// it.
GstElement* add_camera_src(GstElement* bin, Camera camera, std::string stream, Guarded<SourceStatus>& status);

}  // namespace fovea::gst
