#include "framework/support/shelf.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "framework/support/error.hpp"
#include "framework/support/utc.hpp"

namespace fovea {
namespace {

fs::path with_suffix(const fs::path& path, const std::string& suffix) {
  return path.parent_path() / (path.stem().string() + suffix + path.extension().string());
}

bool is_of(const fs::path& pattern, const fs::path& file) {
  constexpr std::string_view stamp = "-00000000-000000";
  const auto start = pattern.stem().string();
  auto rest = file.stem().string();
  if (file.extension() != pattern.extension() || !rest.starts_with(start)) return false;
  rest.erase(0, start.size());
  std::ranges::replace_if(rest, [](unsigned char letter) { return std::isdigit(letter) != 0; }, '0');
  return rest.starts_with(stamp) && (rest.size() == stamp.size() || rest[stamp.size()] == '-');
}

}  // namespace

fs::path create_unused(const fs::path& path) {
  std::error_code reported_below;
  fs::create_directories(path.parent_path(), reported_below);
  for (int copy = 1;; ++copy) {
    fs::path name = copy == 1 ? path : with_suffix(path, fmt::format("-{}", copy));
    const int descriptor = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0) return close(descriptor), name;
    if (errno != EEXIST) throw Error("cannot write {}: {}", name.string(), last_error());
  }
}

bool Shelf::may_adopt(const fs::path& pattern, const fs::path& file) {
  if (!same_file(fs::absolute(pattern).parent_path(), fs::absolute(file).parent_path())) return false;
  const auto stem = file.stem().string();
  for (size_t end = stem.find('-'); end != std::string::npos; end = stem.find('-', end + 1)) {
    if (is_of(stem.substr(0, end) + pattern.extension().string(), file)) return true;
  }
  return false;
}

Shelf::Shelf(fs::path pattern, std::uintmax_t most_bytes) : pattern_(std::move(pattern)), most_bytes_(most_bytes) {
  if (most_bytes == 0) return;
  std::multimap<fs::file_time_type, fs::path> by_age;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(fs::absolute(pattern_).parent_path(), absent)) {
    if (is_of(pattern_, entry) && entry.is_regular_file()) by_age.emplace(entry.last_write_time(absent), entry);
  }
  for (const auto& [time, file] : by_age) add(file);
}

fs::path Shelf::name(std::chrono::system_clock::time_point time, const std::string& suffix) const {
  const auto stamp = fmt::format("-{:%Y%m%d-%H%M%S}{}", utc_calendar(time), suffix);
  fs::path name = with_suffix(pattern_, stamp);
  for (int copy = 2; fs::exists(name); ++copy) name = with_suffix(pattern_, fmt::format("{}-{}", stamp, copy));
  return name;
}

void Shelf::add(const fs::path& finished) {
  std::error_code gone;
  const auto size = fs::file_size(finished, gone);
  if (most_bytes_ > 0 && !gone) bytes_ += files_.emplace_back(finished, size).second;
}

void Shelf::make_room(std::uintmax_t bytes) {
  for (; !files_.empty() && bytes_ + bytes > most_bytes_; files_.pop_front()) {
    std::error_code stays;  // and must not stop the recording
    fs::remove(files_.front().first, stays);
    bytes_ -= files_.front().second;
  }
}

}  // namespace fovea
