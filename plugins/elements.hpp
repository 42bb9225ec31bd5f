#pragma once

#include <functional>

#include <span>
#include "framework/image/playlist.hpp"
#include "framework/result/result.hpp"
#include "framework/support/files.hpp"
#include "plugins/base/element.hpp"
#include "plugins/status.hpp"

namespace fovea::gst {

// Each is defined in the file of its name.
const ElementType& src_type();
const ElementType& pyramid_type();
const ElementType& infer_type();
const ElementType& postprocess_type();

const ElementType& detect_type();
const ElementType& json_sink_type();
const ElementType& accuracy_sink_type();
const ElementType& track_type();
const ElementType& zones_type();
const ElementType& overlay_type();
const ElementType& python_type();
const ElementType& video_sink_type();
const ElementType& jpeg_sink_type();
const ElementType& zmq_sink_type();
const ElementType& zmq_src_type();
// In post_sinks.cpp.
const ElementType& mqtt_sink_type();
const ElementType& webhook_sink_type();

// In src.cpp.
const ElementType& feedback_type();
// foveayolo and its siblings, in postprocess.cpp.
std::span<const ElementType> family_types();

// For a program that links the elements: initialises GStreamer, once, and makes them available by name.
void start_gstreamer();

// The file or folder that foveasrc would read with these settings. Throws ConfigError if there is none.
fs::path source_path(const Settings& settings);

// What foveafeedback would replay with these settings. Throws ConfigError for a file that is missing or unfit.
Playlist feedback_playlist(const Settings& settings);

// These may be called from any thread. The first takes foveasrc or foveafeedback, and the second foveadetect.
SourceStatus source_status(GstElement* source);
StageStatus stage_status(GstElement* stage);
OutputStatus output_status(GstElement* sink);

// Throws ConfigError for settings that foveajpegsink would refuse.
void check_jpeg_sink(const Settings& settings);

// Adds a sink to `bin` that hands each result to `receive`, and before it any picture to `show`, on the streaming
// thread.
GstElement* add_callback_sink(GstElement* bin, std::function<void(const FrameResult&)> receive,
                              std::function<void(Image)> show = {});

}  // namespace fovea::gst
