#pragma once

#include <functional>

#include "framework/backends/openvino/byte_layer.hpp"

namespace fovea::openvino {

// ByteLayers that follow each other, with SiLU and rounding between them.
class LayerChain {
 public:
  // Gets the floats of `count` pixels from `first` on.
  using Take = std::function<void(const float* floats, size_t first, size_t count)>;

  // A packed layer is a packed chain. `rounding` has the gain of each channel and then the zero point.
  static std::vector<std::uint8_t> pack(std::span<const std::uint8_t> before, std::span<const float> rounding,
                                        std::span<const std::uint8_t> after);
  explicit LayerChain(std::span<const std::uint8_t> packed);

  [[nodiscard]] const ByteLayer::Form& last_form() const { return layers_.back().form(); }
  // Gives `take` all that the last layer makes, before any activation.
  void run(const std::uint8_t* input, const Take& take) const;

 private:
  std::vector<ByteLayer> layers_;
  std::vector<std::vector<float>> roundings_;  // after each but the last
};

}  // namespace fovea::openvino
