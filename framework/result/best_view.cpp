#include "framework/result/best_view.hpp"

#include <algorithm>
#include <cmath>

#include "framework/image/resize.hpp"

namespace fovea {

float view_quality(const Object& object, Size frame) {
  const Box& box = object.box;
  const Box whole = Box::of(frame);
  const float size = std::sqrt(box.area());
  const float room = std::min({box.left, box.top, whole.right - box.right, whole.bottom - box.bottom});
  return size * object.score * (room < 2 + (size / 50) ? 0.25F : 1);
}

BestView::BestView(const Image& picture, const Object& seen, const FrameResult& result)
    : box(picture.geometry.stored_to_upright()(seen.box)),
      quality(view_quality(seen, picture.geometry.stored)),
      frame(result.frame),
      time(result.time) {
  constexpr float with_margins = 1.5F;
  constexpr double longest_side = 480;
  const Rect part = Box::centred(seen.box.centre_x(), seen.box.centre_y(), 2 + (with_margins * seen.box.width()),
                                 2 + (with_margins * seen.box.height()))
                        .intersection(Box::of(picture.geometry.stored))
                        .pixels();
  const double zoom = std::min(1.0, longest_side / std::max(part.width, part.height));
  const Size size{std::max(1, static_cast<int>(zoom * part.width)), std::max(1, static_cast<int>(zoom * part.height))};
  const Affine to_frame =
      Affine::scale(1.0 * part.width / size.width, 1.0 * part.height / size.height).then(Affine::shift(part.x, part.y));
  crop = std::make_shared<const Pyramid>(scale(picture, to_frame(Box::of(size)), size));
  object = {.box = to_frame.inverse()(seen.box),
            .score = seen.score,
            .label = seen.label,
            .points = seen.points,
            .model = seen.model};
  for (Keypoint& point : object.points) std::tie(point.x, point.y) = to_frame.inverse().point(point.x, point.y);
}

}  // namespace fovea
