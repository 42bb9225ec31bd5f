// From GStreamer's raw video to Fovea's images, without a copy.
#pragma once

#include <gst/video/video.h>

#include "framework/image/image.hpp"

namespace fovea::gst {

// Raw video in system memory, in every format that can be sampled where it lies.
GstCaps* sampled_video_caps();
// Raw video of any kind, for elements that do not touch pixels.
GstCaps* any_video_caps();

// The image holds the buffer. Throws Error if the buffer is smaller than `info` says.
Image map_image(GstBuffer* buffer, const GstVideoInfo& info, const FrameGeometry& geometry);

}  // namespace fovea::gst
