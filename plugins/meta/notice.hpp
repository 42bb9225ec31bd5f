// Events that belong to no frame travel between the frames, as serialised GStreamer events.
#pragma once

#include <optional>

#include "framework/result/result.hpp"
#include "plugins/base/ref.hpp"

namespace fovea::gst {

// Sends it downstream, and posts it on the bus as an element message called "fovea-notice".
void send_notice(GstPad* src, const std::string& stream, const Event& event);

// A result without a frame; empty for any other event.
std::optional<FrameResult> read_notice(GstEvent* event);

}  // namespace fovea::gst
