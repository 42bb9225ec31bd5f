#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace fovea {

namespace fs = std::filesystem;

// Reads a whole file. Throws ConfigError if it is unreadable or larger than `limit` bytes.
std::string read_file(const fs::path& path, std::uintmax_t limit);

// The same for UTF-8 or marked UTF-16, as UTF-8 without a byte-order mark. Throws ConfigError for other encodings.
std::string read_text(const fs::path& path, std::uintmax_t limit);

struct Line {
  int number;  // from 1
  std::string text;
};

// The lines of such a text that are not blank, trimmed.
std::vector<Line> read_lines(const fs::path& path, std::uintmax_t limit);

// The wanted files directly inside a folder, sorted by name. Hidden files are left out.
std::vector<fs::path> list_files(const fs::path& folder, bool (*wanted)(const fs::path& file));

// A file that readers see whole or not at all. Its folder is created.
class PendingFile {
 public:
  // Throws Error if it cannot be written.
  explicit PendingFile(fs::path path);
  ~PendingFile();
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  std::ostream& out() { return file_; }
  void commit();

 private:
  fs::path path_;
  fs::path temporary_;
  std::ofstream file_;
};

// A temporary folder that only the user can read, which is removed with all in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// Returns `path` if it is absent, empty, or a file whose start `is_own` accepts. Otherwise throws ConfigError, so that
// a mistyped name costs the user nothing.
fs::path replaceable(const fs::path& path, bool (*is_own)(const std::string& start));

// Writes a pending file.
void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write);

// A name beside `path` that no other thread or process uses.
fs::path temporary_beside(const fs::path& path);

// The SHA-256 digest in lower-case hexadecimal.
std::string sha256(std::string_view bytes);

std::string base64(std::string_view bytes);

// The text for the calling thread's errno.
std::string last_error();

// Whether the name ends in .yaml or .yml, in any letter case.
bool is_yaml(const fs::path& path);

// Whether two paths lead to one file or folder, which need not exist.
bool same_file(const fs::path& a, const fs::path& b);

}  // namespace fovea
