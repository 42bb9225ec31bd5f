#pragma once

#include <chrono>
#include <deque>
#include <string>

#include "framework/support/files.hpp"

namespace fovea {

// Makes a new, empty file. If the name is taken, it gets -2, -3 and so on before its ending. Throws Error.
fs::path create_unused(const fs::path& path);

// The files of one stream and one output, named STEM-YYYYMMDD-HHMMSS and so on in UTC, of which the oldest are deleted
// to keep within a size. No file with another name is ever touched.
class Shelf {
 public:
  // `pattern` is FOLDER/STEM.ENDING. With `most_bytes` 0, nothing is deleted.
  Shelf(fs::path pattern, std::uintmax_t most_bytes);

  // Whether a shelf with a limit would count the file as its own, for any stream.
  static bool may_adopt(const fs::path& pattern, const fs::path& file);

  // It does not exist yet. `suffix` is empty, or starts with a hyphen.
  [[nodiscard]] fs::path name(std::chrono::system_clock::time_point time, const std::string& suffix = {}) const;
  void add(const fs::path& finished);
  // Deletes until this much more fits, or nothing is left.
  void make_room(std::uintmax_t bytes);

 private:
  fs::path pattern_;
  std::uintmax_t most_bytes_;
  std::uintmax_t bytes_ = 0;
  std::deque<std::pair<fs::path, std::uintmax_t>> files_;
};

}  // namespace fovea
