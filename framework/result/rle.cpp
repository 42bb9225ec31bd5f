#include "framework/result/rle.hpp"

#include <fmt/format.h>

namespace fovea {

std::int64_t Rle::area() const {
  std::int64_t area = 0;
  for (size_t i = 1; i < runs.size(); i += 2) area += runs[i];
  return area;
}

Rle RleWriter::finish() {
  const auto pixels = static_cast<std::uint32_t>(rle_.size.width * rle_.size.height);
  if (end_ < pixels) rle_.runs.push_back(pixels - end_);
  return std::move(rle_);
}

// From the fourth on, a run is stored as its difference from the run two before. A number is signed, and written in
// groups of five bits, the lowest first. Each group is one character from '0' on, with 32 added if another follows.
std::string rle_json(const Rle& rle) {
  auto text = fmt::format(R"({{"size":[{},{}],"counts":")", rle.size.height, rle.size.width);
  for (size_t i = 0; i < rle.runs.size(); ++i) {
    std::int64_t number = std::int64_t{rle.runs[i]} - (i > 2 ? rle.runs[i - 2] : 0);
    for (bool last = false; !last; number >>= 5) {
      last = number >= -16 && number < 16;
      const auto letter = static_cast<char>('0' + (number & 31) + (last ? 0 : 32));
      text.append(letter == '\\' ? 2 : 1, letter);
    }
  }
  return text + "\"}";
}

std::vector<std::uint32_t> parse_runs(std::string_view counts) {
  std::vector<std::uint32_t> runs;
  std::int64_t number = 0;
  int shift = 0;
  for (const char letter : counts) {
    const int group = letter - '0';
    if (group < 0 || group > 63 || shift > 30) return {};
    const bool last = group < 32;
    number += std::int64_t{last && group >= 16 ? group - 32 : group % 32} << shift;
    shift += 5;
    if (!last) continue;
    runs.push_back(number + (runs.size() > 2 ? runs[runs.size() - 2] : 0));
    number = shift = 0;
  }
  return runs;
}

}  // namespace fovea
