#include "framework/model/archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "framework/model/model_file.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr size_t most_files = 256;
constexpr size_t block_bytes = 1 << 16;

class Reader {
 public:
  explicit Reader(fs::path path) : path_(std::move(path)) {
    archive_read_support_format_zip(archive_.get());
    archive_read_support_format_tar(archive_.get());
    archive_read_support_filter_gzip(archive_.get());
    check(archive_read_open_filename(archive_.get(), path_.c_str(), block_bytes));
  }

  // Moves to the next plain file, and gives its name without its folders. Empty at the end.
  fs::path next() {
    for (archive_entry* entry = nullptr; check(archive_read_next_header(archive_.get(), &entry)) != ARCHIVE_EOF;) {
      const char* name = archive_entry_pathname(entry);
      if (name == nullptr) name = archive_entry_pathname_utf8(entry);
      if (name == nullptr || archive_entry_filetype(entry) != AE_IFREG) continue;
      count(archive_entry_size(entry), stated_);
      // macOS adds hidden twins.
      if (auto file = fs::path(name).filename(); !file.empty() && !file.string().starts_with('.')) return file;
    }
    return {};
  }

  std::string content() {
    std::string bytes;
    std::vector<char> block(block_bytes);
    while (const auto length = archive_read_data(archive_.get(), block.data(), block.size())) {
      if (length < 0) fail();
      count(length, read_);
      bytes.append(block.data(), length);
    }
    return bytes;
  }

 private:
  [[noreturn]] void fail() const {
    const char* reason = archive_error_string(archive_.get());
    throw ConfigError(Fault::invalid_model, "cannot read the archive {}: {}", path_.string(),
                      reason != nullptr ? reason : "it is damaged");
  }

  int check(int status) const {  // NOLINT(modernize-use-nodiscard): most callers want only the check
    if (status < ARCHIVE_WARN) fail();
    return status;
  }

  void count(std::int64_t bytes, std::uintmax_t& total) const {
    total += bytes;
    if (total <= largest_model) return;
    throw ConfigError(Fault::invalid_model, "{} expands to more than {} bytes", path_.string(), largest_model);
  }

  fs::path path_;
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(), archive_read_free};
  std::uintmax_t stated_ = 0;
  std::uintmax_t read_ = 0;
};

}  // namespace

bool is_archive(const fs::path& file) {
  constexpr std::array endings{".zip", ".task", ".tar", ".tgz", ".tar.gz"};
  return std::ranges::any_of(endings,
                             [name = lower_case(file.string())](const char* ending) { return name.ends_with(ending); });
}

std::vector<fs::path> unpack_models(const fs::path& archive, MemoryFiles& files, const std::string& wanted) {
  Reader reader(archive);
  std::set<fs::path> seen;
  std::vector<std::string> names;
  std::vector<fs::path> models;
  for (fs::path name; !(name = reader.next()).empty();) {
    const bool holds_weights = name.extension() == ".bin";  // of the .xml of its name
    if (!holds_weights && !is_model(name)) continue;
    if (!holds_weights) names.push_back(name.stem());
    if (!wanted.empty() && name.stem() != (is_model(wanted) ? fs::path(wanted).stem() : fs::path(wanted))) continue;
    if (!holds_weights && is_model(wanted) && name != wanted) continue;
    if (!seen.insert(name).second)
      throw ConfigError(Fault::invalid_model, "{} holds two files called {}", archive.string(), name.string());
    if (seen.size() > most_files)
      throw ConfigError(Fault::invalid_model, "{} holds more than {} models", archive.string(), most_files);
    const auto path = files.add(name, reader.content());
    if (!holds_weights) models.push_back(path);
  }
  if (names.empty())
    throw ConfigError(Fault::invalid_model, "{} holds no .onnx, .xml or .tflite file", archive.string());
  if (models.empty())
    throw ConfigError("{} holds no network '{}'; {}", archive.string(), wanted, suggest(wanted, names));
  std::ranges::sort(models);
  return models;
}

}  // namespace fovea
