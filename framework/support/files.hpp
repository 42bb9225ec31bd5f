#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

namespace fovea {

namespace fs = std::filesystem;

// Reads a whole file. Throws ConfigError if it is unreadable or larger than `limit` bytes.
std::string read_file(const fs::path& path, std::uintmax_t limit);

// Writes a file, creating its folder, so that readers see either all of it or none.
void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write);

// A name beside `path` that no other thread or process uses.
fs::path temporary_beside(const fs::path& path);

// The SHA-256 digest in lower-case hexadecimal.
std::string sha256(std::string_view bytes);

// The text for the calling thread's errno.
std::string last_error();

}  // namespace fovea
