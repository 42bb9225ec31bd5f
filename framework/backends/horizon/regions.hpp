// Which views a BPU can take straight from a copy of the frame. The CPU samples all others.
#pragma once

#include <optional>

#include "framework/backends/horizon/runtime.hpp"
#include "framework/image/view.hpp"

namespace fovea::horizon {

// The pixels of a frame that the resizer can stretch in place of sampling `view`.
std::optional<Rect> resizer_region(Chip chip, const View& view, Size frame);

// The pixels that are `view`, if it is unscaled and starts where a picture may.
std::optional<Rect> offset_region(const View& view, Size frame);

}  // namespace fovea::horizon
