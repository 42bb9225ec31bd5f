#pragma once

#include <array>
#include <cstdint>

#include "framework/image/image.hpp"

namespace fovea {

// A small grey picture of an object, by which it is followed through frames that no model looks at. Boxes are in
// pixels of the stored frame.
class Patch {
 public:
  struct Match {
    Box box;
    float misfit;  // what differs there, over what differs at other places nearby: 0 is sure, and 1 says nothing
  };

  Patch(const Image& frame, const Box& box);

  // Searches within a third of its size of where it is expected.
  [[nodiscard]] Match find(const Image& frame, const Box& expected) const;

  static constexpr int side = 16;

 private:
  std::array<std::uint8_t, size_t{side} * side> pixels_;
};

}  // namespace fovea
