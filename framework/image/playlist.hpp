#pragma once

#include <optional>
#include <string>
#include <vector>

#include "framework/image/image.hpp"
#include "framework/support/files.hpp"

namespace fovea {

// Whether the name ends like that of a raw dump.
bool is_dump(const fs::path& path);

// Stills and raw NV12 dumps, as frames in a row.
class Playlist {
 public:
  struct Entry {
    fs::path path;
    std::string name;         // for results
    std::optional<Size> raw;  // the size of a dump's frames
    std::int64_t first = 0;   // the number of its first frame
  };

  // A still, or a folder's stills: those in `files`, or else all by name. Throws ConfigError if a folder has none.
  static Playlist of_stills(const fs::path& path, const std::vector<std::string>& files);

  // The same with dumps too, or a list of paths with one on each line. A dump's size is the one after its path in the
  // list, or `size`, or the WIDTHxHEIGHT in its name. Throws ConfigError unless it holds whole frames of that size,
  // or if the name has another.
  static Playlist replay(const fs::path& path, const std::vector<std::string>& files, std::optional<Size> size);

  [[nodiscard]] std::int64_t frames() const { return frames_; }
  [[nodiscard]] const Entry& entry(std::int64_t frame) const;
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  // A still as BGR, or a dump's frame as NV12, which is taken as BT.601. Throws Error, naming the file.
  [[nodiscard]] Image load(std::int64_t frame) const;

 private:
  void add(const fs::path& path, const std::string& name, std::optional<Size> size);
  void add_listed(const fs::path& list, std::optional<Size> size);

  std::vector<Entry> entries_;
  std::int64_t frames_ = 0;
};

}  // namespace fovea
