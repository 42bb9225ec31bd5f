#pragma once

#include <memory>
#include <optional>

#include "framework/result/result.hpp"
#include "python/bindings/arrays.hpp"

namespace fovea::python {

// A result as Python has it. The GIL guards all of it.
struct Frame {
  FrameResult result;
  bool has_picture = false;
  // Whoever owns the picture decides how long it can be asked for.
  std::weak_ptr<const Image> image;
  std::shared_ptr<const Image> own_image;
  bool is_changed = false;
  std::optional<Held> picture;  // these two are made when first asked for
  nb::object objects;
};

}  // namespace fovea::python
