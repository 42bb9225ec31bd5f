#pragma once

#include <span>
#include <vector>

namespace fovea {

// A row and a column that may be matched.
struct Pairing {
  int row;
  int column;
  double gain;  // above 0
};

inline constexpr int unmatched = -1;

// The column of each row in the matching whose gains have the largest sum. Candidates stand in the order of their rows.
// The time grows with the candidates that compete, and not with rows times columns.
std::vector<int> best_matching(int rows, int columns, std::span<const Pairing> candidates);

}  // namespace fovea
