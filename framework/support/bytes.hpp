// Numbers in file headers. A number that runs past the end reads as 0.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fovea {

inline std::int64_t big_endian(std::string_view bytes, size_t at, size_t length) {
  if (at + length > bytes.size()) return 0;
  std::uint64_t value = 0;
  for (const char byte : bytes.substr(at, length)) value = value << 8U | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(value);
}

inline std::int64_t little_endian(std::string_view bytes, size_t at, size_t length) {
  if (at + length > bytes.size()) return 0;
  const auto number = bytes.substr(at, length);
  return big_endian(std::string(number.rbegin(), number.rend()), 0, length);
}

}  // namespace fovea
