#include "framework/draw/blur.hpp"

#include <algorithm>

namespace fovea {
namespace {

// A few flat squares keep less than a soft blur, which can be sharpened again.
void blur(Canvas& canvas, const Box& box) {
  constexpr float with_margins = 1.2F;
  constexpr int cells_across = 5;
  const Rect area =
      Box::centred(box.centre_x(), box.centre_y(), with_margins * box.width(), with_margins * box.height()).pixels();
  const int cell = std::max(8, std::min(area.width, area.height) / cells_across / 2 * 2);
  const int left = area.x & ~1;
  const int width = (area.x + area.width - left + cell - 1) / cell * cell;
  for (int y = area.y & ~1; y < area.y + area.height; y += cell) canvas.flatten({left, y, width, cell});
}

}  // namespace

void blur_objects(Canvas& canvas, const Findings& found, const std::vector<std::string>& names) {
  for (const auto* list : {&found.weak, &found.objects}) {
    for (const Object& object : *list) {
      if (object.is_among(names)) blur(canvas, object.box);
      blur_objects(canvas, object.attached, names);
    }
  }
}

}  // namespace fovea
