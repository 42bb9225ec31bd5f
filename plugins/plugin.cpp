#include <algorithm>

#include "framework/support/error.hpp"
#include "plugins/elements.hpp"
#include "plugins/source/h26x_decoder.hpp"

namespace fovea::gst {

namespace {

bool register_elements(GstPlugin* plugin) {
  std::vector types{&src_type(),          &feedback_type(),      &pyramid_type(),  &infer_type(),
                    &postprocess_type(),  &accuracy_sink_type(), &detect_type(),   &json_sink_type(),
                    &h26x_decoder_type(), &track_type(),         &zones_type(),    &overlay_type(),
                    &video_sink_type(),   &jpeg_sink_type(),     &zmq_sink_type(), &zmq_src_type(),
                    &mqtt_sink_type(),    &webhook_sink_type(),  &python_type()};
  for (const auto& type : family_types()) types.push_back(&type);
  return std::ranges::all_of(types, [&](const ElementType* type) {
    return gst_element_register(plugin, type->name, GST_RANK_NONE, gtype_of(*type)) != FALSE;
  });
}

}  // namespace

void start_gstreamer() {
  static const bool registered = (gst_init(nullptr, nullptr), register_elements(nullptr));
  if (!registered) throw Error("cannot register Fovea's GStreamer elements");
}

}  // namespace fovea::gst

static gboolean init_plugin(GstPlugin* plugin) {
  return fovea::gst::register_elements(plugin);
}

#define PACKAGE "fovea"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, fovea, "Video analytics", init_plugin, FOVEA_VERSION,
                  "Apache 2.0", "Fovea", "Unknown package origin")
