#include "framework/model/dump.hpp"
#include "framework/support/error.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include <utility>
#include "framework/image/resize.hpp"
#include "framework/image/still.hpp"
#include "framework/model/ports.hpp"

namespace fovea {
namespace {

template <typename T>
std::string bytes_as(const std::vector<float>& values) {
  const std::vector<T> converted(values.begin(), values.end());
  return {reinterpret_cast<const char*>(converted.data()), converted.size() * sizeof(T)};
}

// NumPy's format 1.0. Whole numbers stay whole, and all else is float32 with any scale applied.
std::string to_npy(const Tensor& tensor) {
  const bool bytes = tensor.is_whole() && tensor.type == ElementType::u8;
  const bool whole = tensor.is_whole() && tensor.type != ElementType::other;
  auto header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                            bytes ? "|u1" : (whole ? "<i8" : "<f4"), fmt::join(tensor.shape, ", "),
                            tensor.rank() == 1 ? "," : "");
  header.append(63 - ((header.size() + 10) % 64), ' ') += '\n';
  const auto values = real_values(tensor);
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size() % 256) +
         static_cast<char>(header.size() / 256) + header +
         (bytes ? bytes_as<std::uint8_t>(values) : (whole ? bytes_as<std::int64_t>(values) : bytes_as<float>(values)));
}

std::string to_picture(const Job& job) {
  const PixelFormat& format = job.model()->recipe().pixels;
  Tensor input = job.input();
  if (input.is_yuv()) {
    const Image picture = upright_bgr(yuv_image(input), job.view().input);
    return encode_bgr(picture.components[0].plane, job.view().input, ".png");
  }
  if (std::exchange(input.shape[1], 3) == 1) input.strides[1] = 0;
  const auto values = real_values(input.transposed({0, 2, 3, 1}));
  std::vector<std::uint8_t> pixels(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t channel = i % 3;
    const float pixel = ((values[i] * format.deviation[channel]) + format.mean[channel]) / format.scale;
    pixels[format.order == ChannelOrder::bgr ? i : i - channel + 2 - channel] =
        std::lround(std::clamp(pixel, 0.0F, 255.0F));
  }
  return encode_bgr(pixels.data(), job.view().input, ".png");
}

// A training script's input.npy looks like a dump's, so a dump lists the digests of its files.
void replace_own(const fs::path& folder, const std::vector<fs::path>& files, const std::vector<std::string>& contents) {
  const auto list = folder / ".fovea-dump";
  auto digests = fs::exists(list) ? read_file(list, UINT32_MAX) : "";
  for (const auto& file : files) {
    if (fs::exists(file) && !digests.contains(sha256(read_file(file, UINT32_MAX)))) {
      throw ConfigError("{} exists and is not from a dump; remove it or choose another folder", file.string());
    }
  }
  for (const auto& bytes : contents) digests += sha256(bytes) + '\n';
  write_file(list, [&](std::ostream& file) { file << digests; });
  for (size_t i = 0; i < files.size(); ++i) write_file(files[i], [&](std::ostream& file) { file << contents[i]; });
}

}  // namespace

std::vector<fs::path> dump_tensors(const Job& job, const fs::path& folder) {
  std::vector<fs::path> files;
  std::vector<std::string> contents;
  const auto save = [&](std::string name, const char* ending, std::string bytes) {
    std::ranges::replace_if(
        name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-' && letter != '.'; }, '_');
    name.resize(std::min<size_t>(name.size(), 200));
    while (std::ranges::count(files, folder / (name + ending)) > 0) name += '_';
    files.push_back(folder / (name + ending));
    contents.push_back(std::move(bytes));
  };
  const Graph& graph = job.model()->graph();
  const Tensor input = job.input().in_layout(likely_layout(graph.tensor(graph.input).shape));
  save("input", ".npy", to_npy(graph.unbatched ? input.part(0, 0) : input));
  save("input", ".png", to_picture(job));
  for (const auto& output : job.outputs().tensors) save("output-" + output.name, ".npy", to_npy(output));
  replace_own(folder, files, contents);
  return files;
}

}  // namespace fovea
