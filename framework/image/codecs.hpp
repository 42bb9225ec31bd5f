// OpenCV's picture codecs. They take 20 ms to load, so they are a module that only a program with stills opens.
#pragma once

#include <string>

#include "framework/image/image.hpp"

namespace fovea {

struct Codecs {
  // To 8-bit BGR, upright. Throws Error.
  Image (*decode)(std::string& bytes);
  // As encode_bgr.
  std::string (*encode)(const std::uint8_t* pixels, Size size, const char* ending);
};

extern "C" const Codecs* fovea_codecs();

}  // namespace fovea
