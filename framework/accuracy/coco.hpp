// COCO's files for object detection.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "framework/support/files.hpp"

namespace fovea::coco {

using Id = std::int64_t;

// A true or a found box. COCO computes in double precision, with boxes as x, y, width and height.
struct Annotation {
  Id image = 0;
  Id category = 0;
  std::array<double, 4> box{};
  double area = 0;
  double score = 0;
  bool crowd = false;
};

struct GroundTruth {
  std::map<Id, std::string> images;      // file names
  std::map<Id, std::string> categories;  // names
  std::vector<Annotation> annotations;
};

// These throw ConfigError for a file that is not of that form, or that uses an id which `truth` does not list.
GroundTruth read_ground_truth(const fs::path& path);
std::vector<Annotation> read_results(const fs::path& path, const GroundTruth& truth);

void write_results(const fs::path& path, const std::vector<Annotation>& results);

// The category of each label that has one, matched by name without regard to letter case or to ' ', '_' and '-'.
// Throws ConfigError if a category that has annotations matches no label, since it could only score zero.
std::map<std::string, Id> match_categories(const GroundTruth& truth, const std::vector<std::string>& labels);

}  // namespace fovea::coco
