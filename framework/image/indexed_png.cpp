#include "framework/image/indexed_png.hpp"

#include <png.h>

#include <array>
#include <cstring>

#include "framework/support/error.hpp"

namespace fovea {
namespace {

constexpr std::uintmax_t largest_png = 1'000'000'000;

// libpng reports an error by a jump out of `action`, which must therefore own nothing.
template <typename Action>
bool succeeds(png_structp png, const Action& action) {
  if (setjmp(png_jmpbuf(png)) != 0) return false;  // NOLINT(modernize-avoid-setjmp-longjmp)
  action();
  return true;
}

void jump_silently(png_structp png, png_const_charp /*message*/) {
  png_longjmp(png, 1);
}

void ignore(png_structp /*png*/, png_const_charp /*message*/) {}

struct PngReader {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, jump_silently, ignore);
  png_infop info = png_create_info_struct(png);
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
};

struct Writer {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, jump_silently, ignore);
  png_infop info = png_create_info_struct(png);
  ~Writer() { png_destroy_write_struct(&png, &info); }
};

// The bits of an index go to red, green and blue in turn, from their highest bit down.
std::array<png_color, 256> voc_palette() {
  std::array<png_color, 256> palette{};
  for (unsigned index = 0; index < palette.size(); ++index) {
    std::array<png_byte, 3> colour{};
    for (unsigned bit = 0; bit < 8; ++bit) colour[bit % 3] |= ((index >> bit) & 1U) << (7 - (bit / 3));
    palette[index] = {colour[0], colour[1], colour[2]};
  }
  return palette;
}

}  // namespace

IndexedPicture read_indexed_png(const fs::path& path) {
  const auto bytes = read_file(path, largest_png);
  std::string_view rest = bytes;
  const PngReader reader;
  png_set_user_limits(reader.png, largest_side, largest_side);
  png_set_read_fn(reader.png, &rest, [](png_structp png, png_bytep to, size_t count) {
    auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (count > unread.size()) png_error(png, "truncated");
    std::memcpy(to, unread.data(), count);
    unread.remove_prefix(count);
  });
  if (!succeeds(reader.png, [&] {
        png_read_png(reader.png, reader.info, PNG_TRANSFORM_PACKING | PNG_TRANSFORM_STRIP_ALPHA, nullptr);
      })) {
    throw ConfigError("{} is damaged, over {} pixels a side, or not a PNG file", path.string(), largest_side);
  }
  IndexedPicture picture{{static_cast<int>(png_get_image_width(reader.png, reader.info)),
                          static_cast<int>(png_get_image_height(reader.png, reader.info))}};
  const int channels = png_get_channels(reader.png, reader.info);
  bool grey = png_get_bit_depth(reader.png, reader.info) == 8;
  picture.pixels.reserve(static_cast<size_t>(picture.size.width) * picture.size.height);
  for (int y = 0; y < picture.size.height && grey; ++y) {
    const png_byte* pixel = png_get_rows(reader.png, reader.info)[y];
    for (int x = 0; x < picture.size.width; ++x, pixel += channels) {
      grey = grey && (channels == 1 || (pixel[0] == pixel[1] && pixel[0] == pixel[2]));
      picture.pixels.push_back(*pixel);
    }
  }
  if (!grey)
    throw ConfigError("{} holds colours or 16-bit values, not class numbers; save it as an indexed or grey PNG",
                      path.string());
  return picture;
}

std::string encode_indexed_png(const IndexedPicture& picture) {
  const Writer writer;
  std::string bytes;
  png_set_write_fn(
      writer.png, &bytes,
      [](png_structp png, png_bytep from, size_t count) {
        static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(from), count);
      },
      [](png_structp /*png*/) {});
  const auto palette = voc_palette();
  std::string key = "Software";
  std::string maker = "Fovea";
  const png_text note{PNG_TEXT_COMPRESSION_NONE, key.data(), maker.data()};
  const bool written = succeeds(writer.png, [&] {
    png_set_IHDR(writer.png, writer.info, picture.size.width, picture.size.height, 8, PNG_COLOR_TYPE_PALETTE,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_PLTE(writer.png, writer.info, palette.data(), palette.size());
    png_set_text(writer.png, writer.info, &note, 1);
    png_set_compression_level(writer.png, 1);
    png_write_info(writer.png, writer.info);
    for (size_t start = 0; start < picture.pixels.size(); start += picture.size.width)
      png_write_row(writer.png, &picture.pixels[start]);
    png_write_end(writer.png, writer.info);
  });
  if (!written) throw Error("cannot encode a {}x{} PNG file", picture.size.width, picture.size.height);
  return bytes;
}

bool is_own_png(const std::string& start) {
  using std::string_view_literals::operator""sv;
  return start.contains("tEXtSoftware\0Fovea"sv);
}

}  // namespace fovea
