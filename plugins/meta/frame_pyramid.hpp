// The pyramid on a buffer. It holds the frame's memory, so whoever draws on the frame gets other memory, and the
// pyramid is then made anew.
#pragma once

#include "framework/image/pyramid.hpp"
#include "plugins/base/video_stream.hpp"

namespace fovea::gst {

// Leaves a pyramid on a writable buffer, unless it has one with that plan. Without a plan, any will do.
std::shared_ptr<const Pyramid> share_pyramid(GstBuffer* buffer, VideoStream& stream, const PyramidPlan* plan = nullptr);

// A pyramid that is not left on the buffer, for a reader of level 0. It holds the buffer.
std::shared_ptr<const Pyramid> own_pyramid(GstBuffer* buffer, const VideoStream& stream);

}  // namespace fovea::gst
