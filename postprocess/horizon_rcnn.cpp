// The R-CNN outputs of Horizon's BPU: a buffer of packed box records behind a header of the same length, and optionally
// a block for each box of masks [boxes, rows, columns, classes or 1] and of keypoints [boxes, rows, columns, 3 *
// points].
#include <cstring>

#include "framework/support/error.hpp"
#include "postprocess/families.hpp"
#include "postprocess/parts/boxes.hpp"
#include "postprocess/parts/describe.hpp"
#include "postprocess/parts/masks.hpp"

namespace fovea {
namespace {

constexpr float point_reach = 1.6F;  // in cells, for an offset of 1

struct RcnnParts {
  const Tensor* records = nullptr;
  const Tensor* masks = nullptr;
  const Tensor* points = nullptr;
};

// A float32 buffer holds records of six floats. Any other holds four int16 sides, an int8 score, a uint8 class and six
// bytes of padding. The header starts with the length of what follows, in bytes.
class Records {
 public:
  explicit Records(const Tensor& tensor)
      : bytes_(tensor.data),
        floats_(tensor.type == ElementType::f32),
        length_(floats_ ? 24 : 16),
        score_step_(tensor.quantisation.scale.empty() ? 1.0F / 128 : tensor.quantisation.scale[0]) {
    std::int64_t room = type_size(tensor.type);
    for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
      if (tensor.shape[axis] > 1 && tensor.strides[axis] != room) throw ConfigError("its box records are not packed");
      room *= tensor.shape[axis];
    }
    if (room < length_) throw ConfigError("its buffer of box records has only {} bytes", room);
    std::uint16_t short_length = 0;
    std::memcpy(&short_length, bytes_, sizeof short_length);
    const float used = floats_ ? load_element(bytes_, ElementType::f32) : static_cast<float>(short_length);
    if (!(used >= 0 && used <= static_cast<float>(room - length_))) {
      throw ConfigError("its box records claim {} bytes, in a buffer of {}; check `family`", used, room);
    }
    count_ = static_cast<int>(used) / length_;
  }

  [[nodiscard]] int count() const { return count_; }

  [[nodiscard]] Candidate at(int index) const {
    const std::byte* record = bytes_ + (std::ptrdiff_t{index + 1} * length_);
    const auto type = floats_ ? ElementType::f32 : ElementType::i16;
    const auto field = [&](int number) { return load_element(record + (number * type_size(type)), type); };
    const Box box{field(0), field(1), field(2), field(3)};
    if (floats_) return {box, field(4), to_class(field(5))};
    return {box, load_element(record + 8, ElementType::i8) * score_step_, std::to_integer<int>(record[9])};
  }

 private:
  const std::byte* bytes_;
  bool floats_;
  int length_;
  float score_step_;
  int count_ = 0;
};

Table block(const Tensor& tensor, int index) {
  if (index >= tensor.shape[0]) throw ConfigError("its output {} has no block for box {}", tensor.name, index);
  return {tensor.part(0, index).with_rank(4), 3};
}

// The first third of the fields are heat maps; pairs of offsets follow.
std::vector<Keypoint> find_points(const Table& grid, const Box& box) {
  const int count = grid.fields() / 3;
  std::vector<Keypoint> points;
  for (int point = 0; point < count; ++point) {
    int hottest = 0;
    for (int cell = 1; cell < grid.cells(); ++cell) {
      if (grid.at(cell, point) > grid.at(hottest, point)) hottest = cell;
    }
    const auto position = cell_position(grid, hottest);
    const auto along = [&](int axis, float start, float side, int cells) {
      const float offset = grid.at(hottest, count + (2 * point) + axis);
      return start + ((position[axis] + (point_reach * offset)) * (side + 1) / static_cast<float>(cells));
    };
    points.push_back({along(0, box.left, box.width(), grid.columns()), along(1, box.top, box.height(), grid.rows()),
                      sigmoid(grid.at(hottest, point))});
  }
  return points;
}

class HorizonRcnn final : public BoxFamily {
 public:
  [[nodiscard]] std::string_view name() const override { return "horizon-rcnn"; }
  [[nodiscard]] std::string_view group() const override { return "fasterrcnn"; }

  void describe(const Graph& /*graph*/, const Settings& /*stated*/, Settings& recipe) const override {
    assume(recipe, {{"input.order", "bgr"},
                    {"input.scale", "1"},
                    {"input.fit", "stretch"},
                    {"activation", "sigmoid"},
                    {"keypoint_shape", "19,3"}});
  }

  [[nodiscard]] std::optional<int> count_classes(const Outputs& outputs, const Recipe& recipe) const override {
    std::ignore = parts(outputs, recipe);
    return std::nullopt;
  }

 private:
  void collect(const Outputs& outputs, const Recipe& recipe, Candidates& found) const override {
    const RcnnParts tensors = parts(outputs, recipe);
    const float level = recipe.activation == Activation::none ? 0.5F : 0;
    found.keep_overlaps();
    found.detail_with([tensors, level](int index, Object& object) {
      if (tensors.points != nullptr) object.points = find_points(block(*tensors.points, index), object.box);
      if (tensors.masks == nullptr) return;
      const Table grid = block(*tensors.masks, index);
      object.mask = stretched_mask(grid.slice(grid.fields() == 1 ? 0 : object.class_id, 1), level, object.box);
    });
    const Records records(*tensors.records);
    for (int index = 0; index < records.count(); ++index) {
      if (const auto record = records.at(index); record.class_id >= 0)
        found.add(record.box, record.score, record.class_id, index);
    }
  }

  [[nodiscard]] RcnnParts parts(const Outputs& outputs, const Recipe& recipe) const {
    RcnnParts found;
    bool repeated = false;
    for (const auto& tensor : outputs.tensors) {
      const bool has_blocks = tensor.rank() == 4 && tensor.shape[1] > 1 && tensor.shape[2] > 1;
      const bool has_points = has_blocks && tensor.shape[3] == 3L * recipe.points && !tensor.is_named({"mask"});
      const Tensor*& role = has_points ? found.points : (has_blocks ? found.masks : found.records);
      repeated = std::exchange(role, &tensor) != nullptr || repeated;
    }
    if (repeated || found.records == nullptr) {
      refuse_outputs(*this, outputs,
                     "one buffer of box records, and blocks of masks or of keypoints as in `keypoint_shape`");
    }
    return found;
  }
};

}  // namespace

const Family& horizon_rcnn_family() {
  static const HorizonRcnn family;
  return family;
}

}  // namespace fovea
