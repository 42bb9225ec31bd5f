// The way from libavcodec's pictures to GStreamer's frames.
#pragma once

#include <gst/video/video.h>

#include "framework/image/image.hpp"
#include "framework/video/libav.hpp"
#include "plugins/base/ref.hpp"

namespace fovea::gst {

// The picture's format. The container decides rate and pixel aspect; the picture decides colour where it says.
// Throws Error for a pixel format that GStreamer has no name for.
GstVideoInfo describe_picture(const AVFrame& picture, const GstVideoCodecState& input);

// A read-only buffer that shares the picture's memory, with its strides in a GstVideoMeta.
Ref<GstBuffer> wrap_picture(const AVFrame& picture, const GstVideoInfo& format);

// A copy in GStreamer's default layout, for elements that do not read strides.
Ref<GstBuffer> copy_picture(const AVFrame& picture, const GstVideoInfo& format);

// The picture where it lies, which the image holds.
Image image_of(const AVFrame& picture, const GstVideoCodecState& input);

}  // namespace fovea::gst
