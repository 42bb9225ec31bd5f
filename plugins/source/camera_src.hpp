#pragma once

#include <mutex>

#include "plugins/base/element.hpp"
#include "plugins/source/camera.hpp"
#include "plugins/status.hpp"

namespace fovea::gst {

// A status that one thread changes and any reads.
class SharedStatus {
 public:
  template <typename Change>
  void change(const Change& change) {
    const std::scoped_lock lock(mutex_);
    change(status_);
  }

  [[nodiscard]] SourceStatus get() const {
    const std::scoped_lock lock(mutex_);
    return status_;
  }

 private:
  mutable std::mutex mutex_;
  SourceStatus status_;
};

// Adds to `bin` a live source that reads the camera, and connects again whenever it fails or falls silent. Downstream
// sees one stream whose time always rises, with a notice when the camera goes down or comes up. `status` must outlive
// it.
GstElement* add_camera_src(GstElement* bin, Camera camera, std::string stream, SharedStatus& status);

}  // namespace fovea::gst
