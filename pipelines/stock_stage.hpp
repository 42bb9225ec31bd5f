// Stages that are any of GStreamer's elements. Their properties are set one by one, and never parsed as a description.
#pragma once

#include <gst/gst.h>

#include "pipelines/deployment.hpp"

namespace fovea {

// These throw ConfigError, starting with the place.
void check_stock_element(const std::string& name, const std::string& place);
void check_stock_property(const std::string& element, const std::string& property, const Settings::Entry& value);

GstElement* add_stock_stage(GstElement* bin, const Deployment::Stage& stage);

}  // namespace fovea
