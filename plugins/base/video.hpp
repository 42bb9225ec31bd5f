// From GStreamer's raw video to Fovea's images, without a copy.
#pragma once

#include <gst/video/video.h>

#include <gst/base/gstbasesrc.h>
#include "framework/image/image.hpp"
#include "plugins/base/ref.hpp"

namespace fovea::gst {

bool can_sample(const GstVideoFormatInfo& format);

// Raw video in system memory, in every format that can be sampled where it lies.
GstCaps* sampled_video_caps();
// Raw video of any kind, for elements that do not touch pixels.
GstCaps* any_video_caps();

// The image holds the buffer. Throws Error if the buffer is smaller than `info` says.
Image map_image(GstBuffer* buffer, const GstVideoInfo& info, const FrameGeometry& geometry,
                GstMapFlags access = GST_MAP_READ);

// The same without pixels.
Image describe_image(const GstVideoInfo& info, const FrameGeometry& geometry);

// The format of an image that is NV12, I420 or else packed BGR.
GstVideoInfo describe_video(const Image& image);

// A new buffer of that format. Its rows lie where elements that do not read strides expect them.
Ref<GstBuffer> copy_image(const Image& image, const GstVideoInfo& info);

// The same, but BGR that lies like that already is taken over. Nothing else may use its pixels.
Ref<GstBuffer> buffer_of(const Image& image, const GstVideoInfo& info);

// Makes the pixels of a writable buffer writable. Copies go into memory that is used again, since fresh pages cost more
// than copying.
void own_pixels(GstBuffer* frame);

// For an allocation query: pixels and boxes must be those of the picture that the caps describe.
void refuse_crop_meta(GstQuery* query);

// A copy in the layout that `info` implies, with the camera's time if it has that.
Ref<GstBuffer> without_padding(GstBuffer* buffer, const GstVideoInfo& info);

// Whether what feeds this sink pad is live.
bool is_fed_live(GstPad* sink);

// Sends caps for the next frame, if they are new.
GstFlowReturn announce_video(GstBaseSrc* source, const GstVideoInfo& info);

}  // namespace fovea::gst
