#include "framework/backends/openvino/layer_chain.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "framework/backends/openvino/silu_kernel.hpp"

namespace fovea::openvino {
namespace {

// So many stay in the first cache until they are activated.
constexpr size_t floats_at_once = 3072;

void run_layer(const ByteLayer& layer, const std::uint8_t* input, const LayerChain::Take& take) {
  thread_local std::vector<std::uint8_t> room;
  thread_local hwy::AlignedVector<float> floats;
  const size_t filters = layer.form().filters;
  const size_t pixels = layer.form().output_pixels();
  const size_t step = ByteLayer::pixel_step * std::max<size_t>(1, floats_at_once / ByteLayer::pixel_step / filters);
  if (floats.size() < step * filters) floats.resize(step * filters);
  const std::uint8_t* bytes = layer.padded(input, room);
  for (size_t first = 0; first < pixels; first += step) {
    const size_t count = std::min(step, pixels - first);
    layer.convolve(bytes, first, count, floats.data());
    take(floats.data(), first, count);
  }
}

}  // namespace

std::vector<std::uint8_t> LayerChain::pack(std::span<const std::uint8_t> before, std::span<const float> rounding,
                                           std::span<const std::uint8_t> after) {
  std::vector<std::uint8_t> packed(before.size() + rounding.size_bytes() + after.size());
  std::memcpy(std::ranges::copy(before, packed.data()).out, rounding.data(), rounding.size_bytes());
  std::ranges::copy_backward(after, packed.end());
  return packed;
}

LayerChain::LayerChain(std::span<const std::uint8_t> packed) {
  for (layers_.emplace_back(packed); !packed.empty(); layers_.emplace_back(packed)) {
    const std::span rounding(roundings_.emplace_back(last_form().filters + 1));
    std::memcpy(rounding.data(), packed.data(), rounding.size_bytes());
    packed = packed.subspan(rounding.size_bytes());
  }
}

void LayerChain::run(const std::uint8_t* input, const Take& take) const {
  thread_local std::array<hwy::AlignedVector<std::uint8_t>, 2> between;
  for (size_t i = 0; i < roundings_.size(); ++i) {
    const size_t filters = layers_[i].form().filters;
    auto& bytes = between[i % 2];
    bytes.resize(std::max(bytes.size(), layers_[i].form().output_pixels() * filters));
    run_layer(layers_[i], input, [&](const float* floats, size_t first, size_t count) {
      const ByteRows out{{&bytes[first * filters], filters}, roundings_[i].data(), roundings_[i].back()};
      silu_rows({floats, filters}, {}, out, count, filters);
    });
    input = bytes.data();
  }
  run_layer(layers_.back(), input, take);
}

}  // namespace fovea::openvino
