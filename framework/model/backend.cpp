#include "framework/model/backend.hpp"

#include "framework/tensor/convert.hpp"

namespace fovea {

View Request::set_picture(const Picture& picture, size_t input, int slot) {
  sample(picture.image, picture.view, picture.format, inputs()[input].slot(slot));
  return picture.view;
}

const std::vector<Tensor>& Request::run_on(const std::vector<Tensor>& given, const Placement& placement) {
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i].data != nullptr) convert(given[i], inputs()[i]);
  }
  return run(1, placement);
}

}  // namespace fovea
