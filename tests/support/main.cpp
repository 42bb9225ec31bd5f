#include <gst/gst.h>
#include <gtest/gtest.h>

#include "plugins/elements.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  g_log_set_always_fatal(static_cast<GLogLevelFlags>(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING));  // NOLINT: flags
  fovea::gst::start_gstreamer();
  return RUN_ALL_TESTS();
}
