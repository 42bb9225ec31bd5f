#include "framework/backends/nnie/wiring.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "framework/support/error.hpp"

namespace fovea::nnie {
namespace {

constexpr std::int64_t pitch_step = 32;  // DDR4 needs this, and DDR3 half of it
constexpr int fraction_bits = 12;

std::string name_of(const mpi::Node& node) {
  return {node.name.data(), strnlen(node.name.data(), node.name.size())};
}

Wiring::Blob to_blob(const std::string& name, mpi::Type type, mpi::Sides sides, std::uint32_t count,
                     std::int64_t step = pitch_step) {
  using enum mpi::Type;
  if (type != s32 && type != u8 && type != yvu420 && type != vector) {
    throw ConfigError(Fault::invalid_model, "the blob {} is a sequence or YVU 4:2:2, which Fovea does not support",
                      name);
  }
  const ElementType element = type == u8 || type == yvu420 ? ElementType::u8 : ElementType::i32;
  const std::int64_t pitch = ((sides.width * type_size(element)) + step - 1) / step * step;
  Shape valid{count, sides.channels, sides.height, sides.width};
  if (type == yvu420) valid = {count, sides.height / 2 * std::int64_t{3}, sides.width};
  if (type == vector && sides.channels * sides.height == 1) valid = {count, sides.width};
  Shape padded = valid;
  padded.back() = pitch / type_size(element);
  Tensor tensor = padded_tensor(name, element, valid, padded, nullptr);
  if (element == ElementType::u8) tensor.layout = type == u8 ? Layout::nchw : Layout::nv21;
  if (element == ElementType::i32) tensor.quantisation = Quantisation::by_shift({fraction_bits});
  return {{.type = type, .pitch = static_cast<std::uint32_t>(pitch), .count = count, .sides = sides},
          tensor,
          count * tensor.strides[0]};
}

}  // namespace

Wiring::Wiring(const mpi::Model& model) {
  const auto add = [&](Blob blob) {
    blobs.push_back(std::move(blob));
    return blobs.size() - 1;
  };
  std::vector<size_t> made;
  for (const mpi::Segment& stated : std::span(model.segments).first(model.segment_count)) {
    if (stated.kind == mpi::Kind::recurrent)
      throw ConfigError(Fault::invalid_model, "Fovea does not run recurrent networks on an NNIE");
    Segment& segment = segments.emplace_back();
    for (const mpi::Node& node : std::span(stated.sources).first(stated.source_count)) {
      const auto earlier = std::ranges::find_if(made, [&](size_t place) {
        return blobs[place].tensor.name == name_of(node) && blobs[place].description.sides == node.sides;
      });
      segment.sources.push_back(
          earlier != made.end() ? *earlier
                                : segment.from_cpu.emplace_back(add(to_blob(name_of(node), node.type, node.sides, 1))));
      std::erase(outputs, segment.sources.back());
    }
    const bool has_regions = stated.kind == mpi::Kind::roi;
    if (has_regions && (stated.roi_pool_count != 1 || segments.size() == 1)) {
      throw ConfigError(Fault::invalid_model,
                        "Fovea runs a segment with regions only after another, and with one ROI pooling");
    }
    if (has_regions || !segment.from_cpu.empty()) outputs.clear();
    if (has_regions) {
      Blob list = to_blob("rois", mpi::Type::s32, {4, most_regions, 1}, 1, 16);
      list.tensor = list.tensor.part(0, 0).part(0, 0);
      list.per_region = true;
      segment.regions = outputs.emplace_back(segment.from_cpu.emplace_back(add(list)));
    }
    for (const mpi::Node& node : std::span(stated.destinations).first(stated.destination_count)) {
      const size_t place = add(to_blob(name_of(node), node.type, node.sides, has_regions ? most_regions : 1));
      blobs[place].per_region = has_regions;
      for (auto* list : {&segment.destinations, &made, &outputs}) list->push_back(place);
    }
  }
}

std::vector<Tensor> Wiring::tensors(const std::vector<size_t>& places) const {
  std::vector<Tensor> chosen(places.size());
  std::ranges::transform(places, chosen.begin(), [&](size_t place) { return blobs[place].tensor; });
  return chosen;
}

}  // namespace fovea::nnie
