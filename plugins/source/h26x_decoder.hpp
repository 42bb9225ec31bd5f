#pragma once

#include "plugins/base/element.hpp"

namespace fovea::gst {

// The decoder that foveasrc uses for progressive H.264 and H.265 in place of avdec_h264 and avdec_h265, which copy each
// frame unless its height is a whole number of blocks (1080 is not). It is registered with no rank.
const ElementType& h26x_decoder_type();

// Whether `element` is that decoder and the last packet that it was given was damaged, as in a stream cut short.
bool ended_on_damage(GstElement* element);

}  // namespace fovea::gst
