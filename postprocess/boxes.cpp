#include "postprocess/boxes.hpp"

#include "framework/support/error.hpp"

namespace fovea {

void add_box(const Box& box, float score, int class_id, float threshold, std::vector<Object>& objects) {
  if (score >= threshold && std::isfinite(score) && box.has_area()) objects.push_back({box, score, class_id});
}

Affine to_input_pixels(BoxUnits units, Size input) {
  return units == BoxUnits::fractions ? Affine::scale(input.width, input.height) : Affine{};
}

Box centred_box(const Table& table, int cell) {
  return Box::centred(table.at(cell, 0), table.at(cell, 1), table.at(cell, 2), table.at(cell, 3));
}

Joined find_joined(const Outputs& outputs) {
  Joined joined;
  for (const auto& tensor : outputs.tensors) {
    if (tensor.rank() == 3) {
      if (joined.tensor != nullptr) return {};
      joined.tensor = &tensor;
    } else if (tensor.rank() == 4 && outputs.tensors.size() == 2) {
      const bool channels_last =
          tensor.shape[1] * 4 == outputs.input.height && tensor.shape[3] * 4 != outputs.input.width;
      joined.mask_fields = static_cast<int>(tensor.shape[channels_last ? 3 : 1]);
    }
  }
  return joined;
}

ObjectnessParts split_with_objectness(const Table& table) {
  return {table.slice(0, 4), table.slice(4, 1), table.slice(5, table.fields() - 5)};
}

std::vector<Object> decode_with_objectness(const Table& table, const Affine& to_input, float threshold) {
  std::vector<Object> objects;
  const auto parts = split_with_objectness(table);
  collect_boxes(
      &parts.objectness, parts.classes, {Activation::none, threshold},
      [&](int cell) { return to_input(centred_box(table, cell)); }, objects);
  return objects;
}

void refuse_outputs(const Family& family, const Outputs& outputs, const char* expected) {
  throw ConfigError("its outputs ({}) do not suit the family {}, which reads {}", shapes_text(outputs.tensors),
                    family.name(), expected);
}

}  // namespace fovea
