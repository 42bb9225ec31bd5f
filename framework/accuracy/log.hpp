#pragma once

#include <memory>

#include "framework/accuracy/data_set.hpp"

namespace fovea::accuracy {

// The results for stills, in the form that the usual tools read: COCO's results for objects, a line with the name and
// the best class numbers for classes, and a folder of indexed PNG files for maps. It replaces only an earlier log.
class Log {
 public:
  // `truth` gives the ids, and must outlive the log. Without it a picture's id is the number that ends its name,
  // categories are COCO's, and other classes keep the model's numbers. Throws ConfigError if `path` holds something
  // else.
  static std::unique_ptr<Log> open(FindingKind kind, const fs::path& path, const DataSet* truth);
  // MOTChallenge's rows, for the tracks of a video.
  static std::unique_ptr<Log> open_tracks(const fs::path& path);

  virtual ~Log() = default;

  // Throws ConfigError for a result that cannot be matched, or is of another kind.
  virtual void add(const FrameResult& result) = 0;

  // A log in one file appears only now, so that a part of it cannot pass for the whole.
  // Throws Error if some of the source's pictures did not arrive.
  virtual void finish() = 0;
};

}  // namespace fovea::accuracy
