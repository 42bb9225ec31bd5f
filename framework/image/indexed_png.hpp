// PNG files whose pixels are numbers, such as classes. OpenCV would give their colours.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/image/geometry.hpp"
#include "framework/support/files.hpp"

namespace fovea {

struct IndexedPicture {
  Size size;
  std::vector<std::uint8_t> pixels;  // row by row
};

// Reads indices, or grey values of up to 8 bits. Throws ConfigError for colours, or a damaged file.
IndexedPicture read_indexed_png(const fs::path& path);

// With Pascal VOC's palette.
std::string encode_indexed_png(const IndexedPicture& picture);

// Whether a file that starts so was made by that function.
bool is_own_png(const std::string& start);

}  // namespace fovea
