// For libFuzzer. FOVEA_PARSER names the parser; `./dev fuzz` runs each.
#include <cstdint>
#include <cstdlib>

#include "plugins/elements.hpp"
#include "tests/fuzz/parsers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  static const std::string parser = (fovea::gst::start_gstreamer(), std::getenv("FOVEA_PARSER"));
  fovea::test::try_parser(parser, {reinterpret_cast<const char*>(data), size});
  return 0;
}
