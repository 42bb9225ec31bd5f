#include <algorithm>

#include "plugins/elements.hpp"
#include "plugins/source/h26x_decoder.hpp"

namespace fovea::gst {

bool register_elements(GstPlugin* plugin) {
  const auto types = {&src_type(),    &infer_type(),     &postprocess_type(), &yolo_type(),
                      &detect_type(), &json_sink_type(), &h26x_decoder_type()};
  return std::ranges::all_of(types, [&](const ElementType* type) {
    return gst_element_register(plugin, type->name, GST_RANK_NONE, gtype_of(*type)) != FALSE;
  });
}

}  // namespace fovea::gst

static gboolean init_plugin(GstPlugin* plugin) {
  return fovea::gst::register_elements(plugin);
}

#define PACKAGE "fovea"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, fovea, "Video analytics", init_plugin, FOVEA_VERSION,
                  "Apache 2.0", "Fovea", "Unknown package origin")
