// GStreamer's standard analytics metadata. In a build without that library, only Fovea's own result travels.
#pragma once

#include "plugins/meta/metas.hpp"

namespace fovea::gst {

// Adds to the result the detections that other elements have put on the buffer.
void import_detections(GstBuffer* buffer, ResultMeta& meta);

// Adds findings to the result, and their boxes, masks, classes and maps to the writable buffer's standard meta, which
// is attached even if there are none. There a parent contains them.
void publish(GstBuffer* buffer, ResultMeta& meta, Findings found, int parent = no_object);

// Gives a writable buffer a standard meta with all that the result holds, in place of any that it has.
void publish_anew(GstBuffer* buffer, ResultMeta& meta);

// After tracking: links each detection to its track, and adds the objects that the tracker has added.
void publish_tracks(GstBuffer* buffer, ResultMeta& meta);

}  // namespace fovea::gst
