// Results that belong to no frame travel between the frames, as serialised GStreamer events. Each holds a buffer
// without pixels, which has the metas that a frame would have.
#pragma once

#include "framework/result/result.hpp"
#include "plugins/base/ref.hpp"

namespace fovea::gst {

// A result of this moment, without a frame.
FrameResult frameless(const std::string& stream, std::vector<Event> events = {});

Ref<GstEvent> new_notice(FrameResult result);
Ref<GstEvent> new_notice(Ref<GstBuffer> carrier);
// A writable copy of a notice's buffer; null for any other event.
Ref<GstBuffer> carrier_of(GstEvent* event);

// Sends a result's one event downstream, and posts it on the bus as an element message called "fovea-notice".
void send_notice(GstPad* src, FrameResult result);

}  // namespace fovea::gst
