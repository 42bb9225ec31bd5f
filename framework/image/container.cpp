#include "framework/image/container.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>

#include "framework/support/bytes.hpp"

namespace fovea {
namespace {

// Each of these takes the start of a top-level unit and gives its whole length, or 0 if it states none.

std::int64_t iso_box_length(std::string_view head) {
  constexpr std::array types{"ftyp", "moov", "mdat", "moof", "mfra", "free", "skip", "wide", "styp", "sidx", "uuid"};
  if (std::ranges::count(types, head.substr(4, 4)) == 0) return 0;
  const auto length = big_endian(head, 0, 4);
  return length == 1 ? big_endian(head, 8, 8) : length;
}

std::int64_t riff_chunk_length(std::string_view head) {
  const auto length = little_endian(head, 4, 4);
  // A writer that cannot seek back leaves all ones.
  return head.starts_with("RIFF") && length != 0xffffffffLL ? length + 8 : 0;
}

std::int64_t matroska_element_length(std::string_view head) {
  if (!head.starts_with("\x1a\x45\xdf\xa3") && !head.starts_with("\x18\x53\x80\x67")) return 0;
  const int bytes = std::countl_zero(static_cast<unsigned char>(head[4])) + 1;
  if (bytes > 8) return 0;
  const std::int64_t unknown = (std::int64_t{1} << (7 * bytes)) - 1;
  const auto length = big_endian(head, 4, bytes) & unknown;
  return length == unknown ? 0 : 4 + bytes + length;
}

}  // namespace

Completeness check_container(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  const auto size = static_cast<std::int64_t>(fs::file_size(path));
  std::string head(16, '\0');
  std::int64_t at = 0;
  while (file.seekg(at).read(head.data(), std::ssize(head))) {
    const auto length = std::max({iso_box_length(head), riff_chunk_length(head), matroska_element_length(head)});
    if (length > size - at) return Completeness::truncated;
    if (length <= 0) break;
    at += length;
  }
  return at > 0 ? Completeness::whole : Completeness::unknown;
}

}  // namespace fovea
