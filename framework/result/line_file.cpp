#include "framework/result/line_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <utility>

#include "framework/support/error.hpp"
#include "framework/support/files.hpp"
#include "framework/support/shared.hpp"
#include "framework/support/text.hpp"

namespace fovea {

namespace {

// Such as /dev/stdout, which may lead to a file that the shell has opened for appending.
bool is_stream(const std::string& path) {
  return path == "-" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/");
}

int open_for_lines(const std::string& path) {
  if (path == "-") return dup(STDOUT_FILENO);
  // `--json *.mp4` must not cost the user a video, nor `--json instances.json` the labels.
  const auto is_own = [](const std::string& start) {
    return trim(start).empty() || trim(start).starts_with(R"({"stream":)");
  };
  // A power cut can leave zeros in place of the lines, and must not keep a service from starting again.
  const auto was_wiped = [&] {
    return lower_case(fs::path(path).extension().string()).contains("json") && std::ifstream(path).peek() == 0;
  };
  if (!is_stream(path) && fs::is_regular_file(path) && !was_wiped()) replaceable(path, is_own);
  return open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
}

}  // namespace

std::shared_ptr<LineFile> LineFile::open(const std::string& path) {
  std::error_code unresolved;  // such as /dev/stdout on a pipe
  const auto resolved = fs::weakly_canonical(fs::absolute(path), unresolved);
  return shared_by<LineFile>(path == "-" || unresolved ? path : resolved.string(), path);
}

LineFile::LineFile(const std::string& path)
    : path_(path), name_(path == "-" ? "standard output" : path), descriptor_(open_for_lines(path)) {
  if (descriptor_ < 0) throw ConfigError("cannot write {}: {}", name_, last_error());
  stale_ = !is_stream(path) && fs::is_regular_file(path);
  cut_ = stale_ && !fs::is_empty(path) && std::ifstream(path).seekg(-1, std::ios::end).peek() != '\n';
}

LineFile::~LineFile() {
  close(descriptor_);
}

void LineFile::keep() {
  const std::scoped_lock lock(mutex_);
  stale_ = false;
}

void LineFile::reopen() {
  if (is_stream(path_) || (fs::exists(path_) && !fs::is_regular_file(path_))) return;
  LineFile fresh(path_);
  const std::scoped_lock lock(mutex_);
  std::swap(descriptor_, fresh.descriptor_);
  cut_ = cut_ && fresh.cut_;
}

void LineFile::write(std::string_view lines) {
  const std::scoped_lock lock(mutex_);
  bool failed = stale_ ? ftruncate(descriptor_, 0) != 0 : cut_ && ::write(descriptor_, "\n", 1) != 1;
  if (!failed) stale_ = cut_ = false;
  while (!failed && !lines.empty()) {
    const auto written = ::write(descriptor_, lines.data(), lines.size());
    failed = written < 0 && errno != EINTR;
    if (written <= 0) continue;
    lines.remove_prefix(written);
    cut_ = !lines.empty();
  }
  if (failed) throw Error("cannot write {}: {}", name_, last_error());
}

}  // namespace fovea
