// Bilinear scaling, a line at a time. Each line needs two rows of a component. They are blended first, where samples
// lie side by side, and the few that the line needs are then gathered from the blend.
#pragma once

#include <array>
#include <vector>

#include "framework/image/image.hpp"
#include "framework/image/sample_kernels.hpp"

namespace fovea {

// Pixel i of a run of `count` has its centre at frame coordinate start + (i + 0.5) * step.
struct Axis {
  int count;
  double start;
  double step;
};

// A line of each component, in steps of 1 / blend_unit and padded to whole vectors. Grey stands for all three.
using Lines = std::array<const float*, 3>;

class Scaler {
 public:
  // Scales the components from `first` to `last`. `along` follows the stored rows.
  Scaler(const Image& image, const Axis& along, const Axis& across, int first = 0, int last = 2);

  // Valid until the next call. The lines of components that are not scaled repeat another's.
  Lines scale(int line);

 private:
  struct Part {
    const Component* component;
    int first;  // the samples of a row that are blended
    int span;
    std::vector<std::int32_t> indices;
    std::vector<float> weights;
    std::vector<float> line;
    std::vector<std::uint16_t> blend;
  };

  [[nodiscard]] RowPair rows(const Part& part, int line) const;

  const Image& image_;
  Axis across_;
  int first_;
  std::vector<Part> parts_;
};

// The same for `count` pixels along any straight line, whose centres `to_frame` gives for (i + 0.5, 0.5).
// It is several times slower. `lines` holds the result.
Lines scale_slanted(const Image& image, const Affine& to_frame, int count, std::vector<float>& lines);

}  // namespace fovea
