// GStreamer's standard analytics metadata. In a build without that library, only Fovea's own result travels.
#pragma once

#include "plugins/meta/metas.hpp"

namespace fovea::gst {

// Adds to the result the detections that other elements have put on the buffer.
void import_detections(GstBuffer* buffer, ResultMeta& meta);

// Adds objects to the result and to the writable buffer's standard meta, which is attached even if there are none.
void publish_detections(GstBuffer* buffer, ResultMeta& meta, const std::vector<Object>& objects);

}  // namespace fovea::gst
