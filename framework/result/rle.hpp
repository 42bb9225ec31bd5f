// COCO's run-length encoding of a mask.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/image/geometry.hpp"

namespace fovea {

// The pixels are taken column by column. Runs alternate between outside and inside, and start outside.
struct Rle {
  Size size;
  std::vector<std::uint32_t> runs;

  [[nodiscard]] std::int64_t area() const;
};

class RleWriter {
 public:
  explicit RleWriter(Size size) : rle_{size} {}

  // Puts the pixels of column x from `top` up to `bottom` inside. Calls go from left to right, and from the top down.
  void add(int x, int top, int bottom) {
    const auto start = static_cast<std::uint32_t>((x * rle_.size.height) + top);
    if (rle_.runs.empty() || start > end_) rle_.runs.insert(rle_.runs.end(), {start - end_, 0});
    rle_.runs.back() += bottom - top;
    end_ = start + bottom - top;
  }

  Rle finish();

 private:
  Rle rle_;
  std::uint32_t end_ = 0;
};

// {"size":[height,width],"counts":"..."}, in the compressed form that pycocotools reads.
std::string rle_json(const Rle& rle);

// The runs that such counts stand for. A damaged text gives runs that do not add up.
std::vector<std::uint32_t> parse_runs(std::string_view counts);

}  // namespace fovea
