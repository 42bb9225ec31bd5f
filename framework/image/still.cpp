#include "framework/image/still.hpp"

#include <algorithm>
#include <array>

#include "framework/image/codecs.hpp"
#include "framework/image/resize.hpp"
#include "framework/image/view.hpp"
#include "framework/support/bytes.hpp"
#include "framework/support/error.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr std::uintmax_t largest_still = 1'000'000'000;

// OpenCV allocates for whatever size a header claims, and paints the missing part of a cut JPEG grey without an error,
// so the two common formats are looked at first.

void check_jpeg(std::string_view bytes) {
  for (size_t at = 2; (at = bytes.find('\xff', at)) != std::string_view::npos && at + 2 <= bytes.size();) {
    const auto marker = static_cast<unsigned char>(bytes[at + 1]);
    if (marker == 0xd9) return;  // end of image
    const bool has_length = marker >= 0xc0 && marker != 0xff && (marker < 0xd0 || marker > 0xd8);
    const bool starts_frame = marker >= 0xc0 && marker <= 0xcf && marker != 0xc4 && marker != 0xc8 && marker != 0xcc;
    if (starts_frame) check_frame_size(big_endian(bytes, at + 7, 2), big_endian(bytes, at + 5, 2));
    at += has_length ? 2 + big_endian(bytes, at + 2, 2) : 1;
  }
  throw Error("the file is truncated");
}

void check_png(std::string_view bytes) {
  check_frame_size(big_endian(bytes, 16, 4), big_endian(bytes, 20, 4));
  if (bytes.rfind("IEND\xae\x42\x60\x82") == std::string_view::npos) throw Error("the file is truncated");
}

const Codecs& codecs() {
  static const Codecs* const loaded =
      library_function<decltype(fovea_codecs)>(library_dir() / "libfovea-codecs.so", "fovea_codecs")();
  return *loaded;
}

}  // namespace

bool is_still(const fs::path& path) {
  constexpr std::array endings{".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff"};
  return std::ranges::count(endings, lower_case(path.extension().string())) > 0;
}

Image decode_still(std::string bytes, const std::string& name) {
  try {
    if (bytes.empty()) throw Error("the file is empty");
    if (bytes.starts_with("\xff\xd8")) check_jpeg(bytes);
    if (bytes.starts_with("\x89PNG")) check_png(bytes);
    Image image = codecs().decode(bytes);
    check_frame_size(image.geometry.stored.width, image.geometry.stored.height);
    return image;
  } catch (const Error& error) {
    throw Error("{}: {}", name, error.what());
  }
}

Image load_still(const fs::path& path) {
  return decode_still(read_file(path, largest_still), path);
}

std::string encode_bgr(const std::uint8_t* pixels, Size size, const char* ending) {
  return codecs().encode(pixels, size, ending);
}

std::string encode_jpeg(const Image& image, Size bounds) {
  const Size size =
      fit_inside(image.geometry.aspect(), {std::min(bounds.width, image.geometry.upright().width), bounds.height});
  return encode_bgr(upright_bgr(image, size).components[0].plane, size, ".jpg");
}

}  // namespace fovea
