#include "framework/model/backend.hpp"

namespace fovea {

View Request::set_picture(const Picture& picture, size_t input, int slot) {
  sample(picture.image, picture.view, picture.format, inputs()[input].slot(slot));
  return picture.view;
}

}  // namespace fovea
