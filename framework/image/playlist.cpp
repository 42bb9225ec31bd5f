#include "framework/image/playlist.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <regex>

#include "framework/image/pixel_pool.hpp"
#include "framework/image/still.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr std::uintmax_t largest_list = 200'000'000;
constexpr size_t longest_line = 4200;  // a path and a size

bool ends_in(const fs::path& path, std::initializer_list<const char*> endings) {
  return std::ranges::count(endings, lower_case(path.extension().string())) > 0;
}

std::optional<Size> size_in(const std::string& text) {
  static const std::regex pattern(R"((?:^|\D)(\d{1,5})[xX](\d{1,5})(?!\d))");
  std::smatch match;
  if (!std::regex_search(text, match, pattern)) return std::nullopt;
  return Size{std::stoi(match[1]), std::stoi(match[2])};
}

std::int64_t count_frames(const fs::path& dump, Size size) {
  const auto bytes = static_cast<std::int64_t>(fs::file_size(dump));
  const auto [width, height] = size;
  if (std::min(width, height) < 1 || std::max(width, height) > largest_side) {
    throw ConfigError("{}: its size is {}x{}, but a side must be from 1 to {}", dump.string(), width, height,
                      largest_side);
  }
  if (bytes == 0 || bytes % nv12_bytes(size) != 0) {
    throw ConfigError("{} has {} bytes, which is no whole number of {}x{} NV12 frames of {} bytes", dump.string(),
                      bytes, width, height, nv12_bytes(size));
  }
  return bytes / nv12_bytes(size);
}

// As copied from a file manager or saved from a spreadsheet.
std::string unquoted(std::string_view text) {
  const bool quoted = text.size() > 1 && text.front() == '"' && text.back() == '"';
  return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

}  // namespace

bool is_dump(const fs::path& path) {
  return ends_in(path, {".nv12", ".yuv", ".raw", ".bin"});
}

Playlist Playlist::of_stills(const fs::path& path, const std::vector<std::string>& files) {
  Playlist stills;
  const auto add_still = [&](const fs::path& file, const fs::path& name) {
    stills.entries_.push_back({file, name, std::nullopt, stills.frames_++});
  };
  if (!fs::is_directory(path)) {
    add_still(path, path.filename());
  } else if (files.empty()) {
    for (const auto& file : list_files(path, is_still)) add_still(file, file.filename());
  } else {
    for (const auto& name : files) add_still(path / name, (path / name).lexically_relative(path));
  }
  if (stills.frames_ == 0 && !list_files(path, is_dump).empty())
    throw ConfigError("{} holds raw dumps, which need `feedback`", path.string());
  if (stills.frames_ == 0)
    throw ConfigError("{}: the folder holds no JPEG, PNG, BMP, WebP or TIFF files", path.string());
  return stills;
}

Playlist Playlist::replay(const fs::path& path, const std::vector<std::string>& files, std::optional<Size> size) {
  Playlist list;
  if (fs::is_directory(path) && files.empty()) {
    const auto wanted = [](const fs::path& file) { return is_still(file) || is_dump(file); };
    for (const auto& file : list_files(path, wanted)) list.add(file, file.filename(), size);
  } else if (fs::is_directory(path)) {
    for (const auto& name : files) list.add(path / name, name, size);
  } else if (ends_in(path, {".txt", ".list", ".lst"})) {
    list.add_listed(path, size);
  } else {
    list.add(path, path.filename(), size);
  }
  if (list.frames_ == 0) throw ConfigError("{} holds no stills and no raw NV12 dumps", path.string());
  return list;
}

void Playlist::add(const fs::path& path, const std::string& name, std::optional<Size> size) {
  std::error_code missing;
  if (!fs::is_regular_file(path, missing))
    throw ConfigError(Fault::cannot_open_file, "there is no file {}", path.string());
  if (is_still(path)) {
    entries_.push_back({path, name, std::nullopt, frames_++});
    return;
  }
  if (!is_dump(path)) {
    throw ConfigError("{} is not a still, a raw NV12 dump (.nv12, .yuv, .raw, .bin) or a list (.txt, .list, .lst)",
                      path.string());
  }
  const auto named = size_in(path.filename());
  if (size && named && size != named) {
    throw ConfigError("{} has {} bytes and its name says {}x{}, but its size is given as {}x{}", path.string(),
                      fs::file_size(path), named->width, named->height, size->width, size->height);
  }
  if (!size) size = named;
  if (!size) throw ConfigError("{}: set `size`, or put the size in its name, as in gate_1920x1080.nv12", path.string());
  entries_.push_back({path, name, size, frames_});
  frames_ += count_frames(path, *size);
}

void Playlist::add_listed(const fs::path& list, std::optional<Size> size) {
  for (const auto& [number, text] : read_lines(list, largest_list)) {
    if (text.starts_with('#')) continue;
    try {
      if (text.size() > longest_line) throw ConfigError("the line is too long to be a path");
      const size_t gap = text.find_last_of(" \t,;");
      const auto last_word = gap == std::string::npos ? "" : text.substr(gap + 1);
      const bool is_size = last_word.find_first_not_of("0123456789xX") == std::string::npos;
      const auto own_size = is_size ? size_in(last_word) : std::nullopt;
      auto name = unquoted(own_size ? text.substr(0, text.find_last_not_of(" \t,;", gap) + 1) : text);
      std::error_code missing;
      if (!fs::exists(list.parent_path() / name, missing)) std::ranges::replace(name, '\\', '/');
      add(list.parent_path() / name, fs::path(name).lexically_normal(), own_size ? own_size : size);
    } catch (const ConfigError& error) {
      throw ConfigError(error.fault(), "{}:{}: {}", list.string(), number, error.what());
    }
  }
}

const Playlist::Entry& Playlist::entry(std::int64_t frame) const {
  return *std::prev(std::ranges::upper_bound(entries_, frame, {}, &Entry::first));
}

Image Playlist::load(std::int64_t frame) const {
  const Entry& file = entry(frame);
  if (!file.raw) return load_still(file.path);
  const auto bytes = nv12_bytes(*file.raw);
  const auto pixels = borrow_pixels(bytes);
  auto* start = reinterpret_cast<char*>(pixels.get());
  if (!std::ifstream(file.path, std::ios::binary).seekg((frame - file.first) * bytes).read(start, bytes)) {
    throw Error("{}: cannot read its frame {}", file.path.string(), frame - file.first);
  }
  Image image = nv12_image({start, start + bytes}, *file.raw, bt601);
  image.owner = pixels;
  return image;
}

}  // namespace fovea
