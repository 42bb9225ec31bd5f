#pragma once

#include <hwy/aligned_allocator.h>

#include <cstdint>
#include <span>
#include <vector>

namespace fovea::openvino {

// A convolution of a channels-last picture of bytes with weights of 8 bits, which gives floats a few pixels at a time.
class ByteLayer {
 public:
  static constexpr size_t lanes = 16;

  struct alignas(64) Form {
    std::uint32_t height, width, channels;  // of the input
    std::uint32_t filters;                  // a multiple of `lanes`
    std::uint32_t side, stride, pad;
    std::uint32_t zero;       // the byte that stands for 0
    std::uint32_t depthwise;  // if so, `side` is 3, and each filter reads one channel

    [[nodiscard]] size_t after(size_t length) const { return ((length + (size_t{2} * pad) - side) / stride) + 1; }
    // Each row of a kernel is a run of bytes in the input, which is read four at a time.
    [[nodiscard]] size_t quads() const { return depthwise != 0 ? side : ((size_t{side} * channels) + 3) / 4; }
    [[nodiscard]] size_t weight_bytes() const { return quads() * 4 * side * filters; }
    [[nodiscard]] size_t output_pixels() const { return after(height) * after(width); }
  };

  // Whether it beats OpenVINO on this CPU: one with AVX-512 and VNNI, or with AVX2 and neither.
  static bool is_supported();

  // `weights` are [filters, channels, side, side]. A filter gives (input - zero) * weights * scale + bias.
  static std::vector<std::uint8_t> pack(const Form& form, std::span<const std::int8_t> weights,
                                        std::span<const float> scales, std::span<const float> biases);
  // Takes its own bytes off the front of `packed`.
  explicit ByteLayer(std::span<const std::uint8_t>& packed);

  [[nodiscard]] const Form& form() const { return form_; }

  // The input as `convolve` reads it, which may lie in `room`.
  const std::uint8_t* padded(const std::uint8_t* input, std::vector<std::uint8_t>& room) const;
  // Writes all filters of `count` output pixels from `first` on. `out` has room for a multiple of `pixel_step`.
  void convolve(const std::uint8_t* input, size_t first, size_t count, float* out) const;
  static constexpr size_t pixel_step = 24;

 private:
  Form form_{};
  hwy::AlignedVector<float> affine_;  // the scales, and then the biases
  hwy::AlignedVector<std::int8_t> weights_;
};

}  // namespace fovea::openvino
