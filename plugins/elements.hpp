#pragma once

#include <functional>

#include "framework/result/result.hpp"
#include "framework/support/files.hpp"
#include "plugins/base/element.hpp"

namespace fovea::gst {

// Each is defined in the file of its name.
const ElementType& src_type();
const ElementType& infer_type();
const ElementType& postprocess_type();
const ElementType& yolo_type();
const ElementType& detect_type();
const ElementType& json_sink_type();

// Makes the elements available by name. `plugin` is null in a program that links them.
bool register_elements(GstPlugin* plugin);

// The file or folder that foveasrc would read with these settings. Throws ConfigError if there is none.
fs::path source_path(const Settings& settings);

// Adds a sink to `bin` that hands each frame's result to `receive`, on the streaming thread.
GstElement* add_callback_sink(GstElement* bin, std::function<void(const FrameResult&)> receive);

}  // namespace fovea::gst
