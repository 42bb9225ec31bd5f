#pragma once

#include <memory>

#include "framework/image/pyramid.hpp"
#include "framework/result/result.hpp"

namespace fovea {

// How well a frame shows an object: by its size and score, and far less if the frame's edge cuts it off.
float view_quality(const Object& object, Size frame);

// A copy of the pixels in and around an object.
struct BestView {
  BestView(const Image& picture, const Object& seen, const FrameResult& result);

  std::shared_ptr<const Pyramid> crop;
  Object object;  // in the crop
  Box box;        // in the upright frame
  float quality;
  std::int64_t frame;
  Seconds time;
};

}  // namespace fovea
