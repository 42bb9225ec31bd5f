#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace fovea {

// A file that several streams write whole lines to, without buffering, so that a kill loses nothing.
class LineFile {
 public:
  // "-" is standard output. All who open one file share it for as long as any of them holds it.
  // The file keeps what it had until the first write. Throws ConfigError if it cannot be written, or if it
  // exists and neither its name nor its first byte says JSON.
  static std::shared_ptr<LineFile> open(const std::string& path);

  explicit LineFile(const std::string& path);
  ~LineFile();
  LineFile(const LineFile&) = delete;
  LineFile& operator=(const LineFile&) = delete;

  // Makes it keep what it had, and add to that.
  void keep();
  // Goes on in whatever file has its name now, or in a new one. Throws as `open` does.
  void reopen();

  // Throws Error, naming the file and the cause.
  void write(std::string_view lines);

 private:
  std::string path_;
  std::string name_;
  int descriptor_;
  std::mutex mutex_;  // keeps lines whole, and guards the next two
  bool stale_ = false;
  bool cut_ = false;  // its last line is not whole
};

}  // namespace fovea
