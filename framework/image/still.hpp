#pragma once

#include <vector>

#include "framework/image/image.hpp"
#include "framework/support/files.hpp"

namespace fovea {

// Whether the name ends like that of a still: JPEG, PNG, BMP, WebP or TIFF, in any letter case.
bool is_still(const fs::path& path);

// Decodes a still to 8-bit BGR, turned upright by its EXIF tag. Alpha is dropped, as training tools drop it.
// Throws Error, naming the file, if it is damaged, cut short or too large.
Image load_still(const fs::path& path);
Image decode_still(std::string bytes, const std::string& name);

// The bytes of a file with this ending, such as ".png", for packed pixels.
std::string encode_bgr(const std::uint8_t* pixels, Size size, const char* ending);

// A JPEG file of the upright picture, scaled down to fit inside `bounds`.
std::string encode_jpeg(const Image& image, Size bounds);

}  // namespace fovea
