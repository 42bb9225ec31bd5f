// MOTChallenge's text files: frame, id, left, top, width, height, score, and in a ground truth perhaps a class.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "framework/image/geometry.hpp"
#include "framework/support/files.hpp"

namespace fovea::accuracy {

struct MotRow {
  int frame = 1;  // from 1
  std::int64_t id = -1;
  std::array<double, 4> box{};
  double score = 1;  // in a ground truth, 0 for a row that is not scored
  double kind = -1;  // the eighth column, if there are nine
};

// Sorted by frame. Columns may be parted by commas, semicolons or blanks, and the first line may name them.
// Throws ConfigError, naming the file and the line.
std::vector<MotRow> read_mot_rows(const fs::path& path);

// With its newline.
std::string mot_line(std::int64_t frame, std::int64_t id, const Box& box, float score);

// Whether a file that starts so has such lines, as a tracker writes them.
bool is_mot_log(const std::string& start);

}  // namespace fovea::accuracy
