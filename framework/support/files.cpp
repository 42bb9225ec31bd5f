#include "framework/support/files.hpp"

#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <optional>
#include <random>

#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

// Empty unless the bytes are UTF-16 after a byte-order mark, as PowerShell and Excel write it.
std::optional<std::string> from_utf16(std::string_view bytes) try {
  const bool little_endian = bytes.starts_with("\xff\xfe");
  if ((!little_endian && !bytes.starts_with("\xfe\xff")) || bytes.size() % 2 != 0) return std::nullopt;
  std::u16string units;
  for (size_t i = 0; i < bytes.size(); i += 2) {
    const auto unit = static_cast<std::uint16_t>((static_cast<unsigned char>(bytes[i]) * 256U) +
                                                 static_cast<unsigned char>(bytes[i + 1]));
    units.push_back(little_endian ? std::rotl(unit, 8) : unit);
  }
  return fs::path(units).string();  // the standard library's one conversion that is not deprecated
} catch (const fs::filesystem_error&) {
  return std::nullopt;
}

}  // namespace

std::string read_file(const fs::path& path, std::uintmax_t limit) {
  std::error_code error;
  const auto size = fs::file_size(path, error);
  if (error) throw ConfigError(Fault::cannot_open_file, "cannot read {}: {}", path.string(), error.message());
  // With 32 bits, a string holds less than some limits allow.
  limit = std::min<std::uintmax_t>(limit, std::string().max_size());
  if (size > limit) throw ConfigError("{} has {} bytes; the limit is {}", path.string(), size, limit);
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(bytes.data(), std::ssize(bytes)))
    throw ConfigError(Fault::cannot_open_file, "cannot read {}: {}", path.string(), last_error());
  return bytes;
}

std::string read_text(const fs::path& path, std::uintmax_t limit) {
  auto text = read_file(path, limit);
  if (auto converted = from_utf16(text)) text = std::move(*converted);
  if (text.contains('\0') || !simdjson::validate_utf8(text.data(), text.size()))
    throw ConfigError("{} is not UTF-8 text; save it as UTF-8", path.string());
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

std::vector<Line> read_lines(const fs::path& path, std::uintmax_t limit) {
  const auto text = read_text(path, limit);
  std::string_view rest = text;
  std::vector<Line> lines;
  for (int number = 1; !rest.empty(); ++number) {
    const auto line = rest.substr(0, rest.find_first_of("\r\n"));
    if (!trim(line).empty()) lines.push_back({number, std::string(trim(line))});
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(1, rest.size()));
  }
  return lines;
}

std::vector<fs::path> list_files(const fs::path& folder, bool (*wanted)(const fs::path& file)) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && wanted(entry.path()) && !entry.is_directory()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

PendingFile::PendingFile(fs::path path) : path_(std::move(path)), temporary_(temporary_beside(path_)) {
  std::error_code reported_below;
  fs::create_directories(path_.parent_path(), reported_below);
  file_.open(temporary_, std::ios::binary);
  if (!file_) throw Error("cannot write {}: {}", path_.string(), last_error());
}

PendingFile::~PendingFile() {
  std::error_code committed;
  fs::remove(temporary_, committed);
}

void PendingFile::commit() {
  file_.close();
  if (!file_) throw Error("cannot write {}: {}", path_.string(), last_error());
  fs::rename(temporary_, path_);
}

ScratchFolder::ScratchFolder() {
  auto name = (fs::temp_directory_path() / "fovea-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw Error("cannot make {}: {}", name, last_error());
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path replaceable(const fs::path& path, bool (*is_own)(const std::string& start)) {
  if (!fs::exists(path)) return path;
  if (fs::is_regular_file(path)) {
    std::string start(4096, '\0');
    start.resize(std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
    if (fs::is_empty(path) || is_own(start)) return path;
  }
  throw ConfigError("{} exists and does not hold such results; remove it or choose another name", path.string());
}

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  PendingFile file(path);
  write(file.out());
  file.commit();
}

fs::path temporary_beside(const fs::path& path) {
  return fmt::format("{}.{:08x}.part", path.string(), std::random_device{}());
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string base64(std::string_view bytes) {
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size())));
  return text;
}

std::string last_error() {
  return std::generic_category().message(errno);
}

bool is_yaml(const fs::path& path) {
  const auto ending = lower_case(path.extension().string());
  return ending == ".yaml" || ending == ".yml";
}

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  return fs::absolute(a).lexically_normal() == fs::absolute(b).lexically_normal() || fs::equivalent(a, b, missing);
}

}  // namespace fovea
