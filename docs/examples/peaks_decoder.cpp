// A decoder of one's own, for a model in the manner of CenterNet. The model gives `heat`, [1, classes, rows, columns]
// from 0 to 1, and `size`, [1, 2, rows, columns] in input pixels. Each peak of the heat is the centre of an object.
//
//   c++ -std=c++23 -O2 -shared -fPIC peaks_decoder.cpp $(pkg-config --cflags --libs fovea) -o libpeaks.so
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/grids.hpp"

namespace {

using fovea::Table;

bool is_peak(const Table& heat, int cell) {
  const int row = cell / heat.columns();
  const int column = cell % heat.columns();
  for (int y = std::max(row - 1, 0); y <= std::min(row + 1, heat.rows() - 1); ++y) {
    for (int x = std::max(column - 1, 0); x <= std::min(column + 1, heat.columns() - 1); ++x) {
      if (heat.at((y * heat.columns()) + x, 0) > heat.at(cell, 0)) return false;
    }
  }
  return true;
}

class Peaks final : public fovea::BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "peaks"; }

  void describe(const fovea::Graph& /*graph*/, const fovea::Settings& /*stated*/,
                fovea::Settings& recipe) const override {
    fovea::assume_imagenet_input(recipe, "letterbox");
  }

  [[nodiscard]] std::optional<int> count_classes(const fovea::Outputs& outputs,
                                                 const fovea::Recipe& /*recipe*/) const override {
    return find_heads(outputs).heat.fields();
  }

 private:
  struct Heads {
    float stride;
    Table size;
    Table heat;
  };

  // Tables read any type, padding, order of axes and scale alike.
  [[nodiscard]] Heads find_heads(const fovea::Outputs& outputs) const {
    auto levels = fovea::find_levels(outputs);
    if (levels.size() != 1) fovea::refuse_outputs(*this, outputs, "two grids of one stride");
    return {static_cast<float>(levels[0].stride),
            levels[0].take("sizes", {"size"}, [](int fields) { return fields == 2; }),
            levels[0].take("heat", {"heat"}, [](int /*fields*/) { return true; })};
  }

  // Fovea filters the boxes, takes them back to the frame and labels them.
  void collect(const fovea::Outputs& outputs, const fovea::Recipe& /*recipe*/,
               fovea::Candidates& found) const override {
    const auto [stride, size, heat] = find_heads(outputs);
    found.keep_overlaps();
    for (int class_id = 0; class_id < heat.fields(); ++class_id) {
      const Table plane = heat.slice(class_id, 1);
      for (const int cell : plane.cells_reaching(found.threshold())) {
        if (!is_peak(plane, cell)) continue;
        const auto [x, y] = fovea::cell_position(plane, cell, 0.5);
        found.add(fovea::Box::centred(x * stride, y * stride, size.at(cell, 0), size.at(cell, 1)), plane.at(cell, 0),
                  class_id);
      }
    }
  }
};

}  // namespace

const fovea::Family* fovea::fovea_family_1() {
  static const Peaks family;
  return &family;
}
