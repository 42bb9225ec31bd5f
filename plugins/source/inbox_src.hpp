#pragma once

#include <functional>
#include "plugins/base/element.hpp"

namespace fovea::gst {

// Adds to `bin` a source of the stills that `fovea send` pushes to the endpoint in `uri`, as NV12. It ends after the
// last. One that cannot be read becomes a notice. `next` hears of each frame just before it is pushed.
GstElement* add_inbox_src(GstElement* bin, const Settings& settings, std::string stream,
                          std::function<void(const std::string& name, std::int64_t count)> next);

}  // namespace fovea::gst
