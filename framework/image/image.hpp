#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <string>
#include <string_view>
#include "framework/image/geometry.hpp"

namespace fovea {

// Where the samples of one of Y, U, V or R, G, B lie. Planar, semi-planar and packed formats are all said this way.
struct Component {
  const std::uint8_t* plane = nullptr;
  std::ptrdiff_t row_stride = 0;  // bytes
  int offset = 0;                 // samples from the start of a row to this component's first
  int step = 1;                   // samples from one of this component's to the next
  int depth = 8;                  // a sample of more than 8 bits is the low bits of a native 16-bit word
  int shift_x = 0;                // subsampling, as a power of two
  int shift_y = 0;
};

struct Colour {
  enum class Space : std::uint8_t { rgb, yuv, gray };
  Space space = Space::rgb;
  double kr = 0.299;  // the weights of red and blue in luma; these are BT.601's
  double kb = 0.114;
  bool full_range = true;
  bool chroma_left = false;  // chroma samples sit on their first luma column, not between columns
  bool chroma_top = false;
};

// What cameras give up to 576 lines and above that, and what JPEG files hold.
inline constexpr Colour bt601{Colour::Space::yuv, 0.299, 0.114, false};
inline constexpr Colour bt709{Colour::Space::yuv, 0.2126, 0.0722, false, true};
inline constexpr Colour full_bt601{Colour::Space::yuv, 0.299, 0.114, true};

// One of those three, as "bt601", "bt709" or "full". Throws ConfigError.
const Colour& colour_named(const std::string& name);

// A picture that is read where it lies.
struct Image {
  FrameGeometry geometry;
  Colour colour;
  std::array<Component, 3> components;  // grey uses the first only
  std::shared_ptr<const void> owner;    // keeps the pixels alive; may be empty if the caller does
};

// Three bytes a pixel, blue first.
Image bgr_image(const std::uint8_t* pixels, Size size, std::ptrdiff_t row_stride);

// `pitch` is the bytes from one row to the next, in both planes.
Image nv12_image(const std::uint8_t* luma, const std::uint8_t* chroma, Size size, std::ptrdiff_t pitch, Colour colour);
// Both planes without padding, as in a raw file. Throws ConfigError unless there are nv12_bytes of them.
Image nv12_image(std::string_view bytes, Size size, Colour colour);
std::int64_t nv12_bytes(Size size);

// Y, U and V, each in a plane of its own.
Image i420_image(const std::array<const std::uint8_t*, 3>& planes, Size size, std::ptrdiff_t luma_pitch,
                 std::ptrdiff_t chroma_pitch, Colour colour);

bool is_nv12(const Image& image);
bool is_i420(const Image& image);

// Part of the stored picture, without a copy. Throws ConfigError if it is not inside, or starts between two chroma
// samples.
Image crop(const Image& image, const Rect& part);

// The bytes of a raw NV12 file, from NV12 or I420.
std::string packed_nv12(const Image& image);

}  // namespace fovea
