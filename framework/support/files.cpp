#include "framework/support/files.hpp"

#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <fstream>
#include <random>

#include "framework/support/error.hpp"

namespace fovea {

std::string read_file(const fs::path& path, std::uintmax_t limit) {
  std::error_code error;
  const auto size = fs::file_size(path, error);
  if (error) throw ConfigError("cannot read {}: {}", path.string(), error.message());
  if (size > limit) throw ConfigError("{} has {} bytes; the limit is {}", path.string(), size, limit);
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(bytes.data(), std::ssize(bytes))) throw ConfigError("cannot read {}: {}", path.string(), last_error());
  return bytes;
}

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  const auto temporary = temporary_beside(path);
  try {
    std::ofstream file(temporary, std::ios::binary);
    if (file) write(file);
    file.close();
    if (!file) throw Error("cannot write {}: {}", path.string(), last_error());
    fs::rename(temporary, path);
  } catch (...) {
    fs::remove(temporary, error);
    throw;
  }
}

fs::path temporary_beside(const fs::path& path) {
  return fmt::format("{}.{:08x}.part", path.string(), std::random_device{}());
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string last_error() {
  return std::generic_category().message(errno);
}

}  // namespace fovea
