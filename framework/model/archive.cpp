#include "framework/model/archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "framework/model/devices.hpp"
#include "framework/model/model_file.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr size_t most_files = 256;
constexpr size_t block_bytes = 1 << 16;

bool holds_weights(const fs::path& file, const fs::path& model) {
  return file == fs::path(model).replace_extension(".bin") || file == model.string() + ".data" ||
         file == model.string() + "_data";
}

class Reader {
 public:
  explicit Reader(fs::path path) : path_(std::move(path)) {
    archive_read_support_format_zip(archive_.get());
    archive_read_support_format_tar(archive_.get());
    archive_read_support_filter_gzip(archive_.get());
    check(archive_read_open_filename(archive_.get(), path_.c_str(), block_bytes));
  }

  // Moves to the next plain file, and gives its path. Empty at the end.
  fs::path next() {
    for (archive_entry* entry = nullptr; check(archive_read_next_header(archive_.get(), &entry)) != ARCHIVE_EOF;) {
      const char* name = archive_entry_pathname(entry);
      if (name == nullptr) name = archive_entry_pathname_utf8(entry);
      if (name == nullptr || archive_entry_filetype(entry) != AE_IFREG) continue;
      count(archive_entry_size(entry), stated_);
      // macOS adds hidden twins.
      auto file = fs::path(name).lexically_normal().relative_path();
      if (file.has_filename() && !file.filename().string().starts_with('.')) return file;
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

// In an archive, a .bin holds the weights of an .xml.
bool is_packed_model(const fs::path& name) {
  return is_model(name) && lower_case(name.extension().string()) != ".bin";
}

}  // namespace

bool is_archive(const fs::path& file) {
  constexpr std::array endings{".zip", ".task", ".tar", ".tgz", ".tar.gz"};
  return std::ranges::any_of(endings,
                             [name = lower_case(file.string())](const char* ending) { return name.ends_with(ending); });
}

std::vector<fs::path> unpack_models(const fs::path& archive, MemoryFiles& files, const std::string& wanted) {
  std::vector<std::string> names;
  std::vector<fs::path> chosen;
  Reader listing(archive);
  for (fs::path name; !(name = listing.next()).empty();) {
    if (!is_packed_model(name)) continue;
    if (names.size() == most_files)
      throw ConfigError(Fault::invalid_model, "{} holds more than {} models", archive.string(), most_files);
    names.push_back(fs::path(name).replace_extension());
    if (wanted.empty() || wanted == name || wanted == names.back() || wanted == name.filename() ||
        wanted == name.stem())
      chosen.push_back(name);
  }
  if (names.empty())
    throw ConfigError(Fault::invalid_model, "{} holds no .onnx, .xml or .tflite file", archive.string());
  if (chosen.empty())
    throw ConfigError("{} holds no network '{}'; {}", archive.string(), wanted, suggest(wanted, names));

  std::set<fs::path> seen;
  std::vector<fs::path> models;
  Reader reader(archive);
  for (fs::path name; !(name = reader.next()).empty();) {
    if (std::ranges::none_of(chosen,
                             [&](const fs::path& model) { return name == model || holds_weights(name, model); }))
      continue;
    // OpenVINO follows no link to an ONNX model's weights.
    if (!is_packed_model(name) && name.extension() != ".bin")
      throw ConfigError(Fault::invalid_model, "{} keeps weights in {}; unpack it to use that model", archive.string(),
                        name.string());
    if (!seen.insert(name).second)
      throw ConfigError(Fault::invalid_model, "{} holds two files called {}", archive.string(), name.string());
    // Under the archive's name, for the sake of messages.
    const auto path = files.add(archive.filename() / name, reader.content());
    if (is_packed_model(name)) models.push_back(path);
  }
  std::ranges::sort(models);
  return models;
}

std::string name_in_archive(const fs::path& archive, const fs::path& unpacked) {
  const auto folder = '/' + archive.filename().string() + '/';
  return unpacked.string().substr(unpacked.string().find(folder) + folder.size());
}

}  // namespace fovea
