#include "framework/backends/horizon/runtime.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::horizon {
namespace {

// Version 1.9 has shorter properties, and UCP, which counts from 3, has other layouts under the same names.
std::string checked_version(const VendorLibrary& library) {
  std::string version = reinterpret_cast<decltype(&dnn::hbDNNGetVersion)>(library.require("hbDNNGetVersion"))();
  const auto parts = split(version, ".");
  if (parts.size() >= 2 && parts[0] == "1" && to_integer(parts[1]).value_or(0) >= 18) return version;
  throw ConfigError(
      Fault::no_device,
      "this libdnn is version {}, whose tensors Fovea cannot read; it needs 1.18 or a later 1.x, as on an "
      "X3 or X5 with a current system",
      version);
}

Shape to_shape(const dnn::Sides& sides) {
  return {sides.sides.begin(), sides.sides.begin() + std::clamp(sides.rank, 0, 8)};
}

ElementType to_type(dnn::Type type, const std::string& name) {
  using enum dnn::Type;
  static const std::map<dnn::Type, ElementType> types{
      {y, ElementType::u8},    {yuv444, ElementType::u8}, {rgb, ElementType::u8},  {bgr, ElementType::u8},
      {s8, ElementType::i8},   {u8, ElementType::u8},     {f16, ElementType::f16}, {s16, ElementType::i16},
      {f32, ElementType::f32}, {s32, ElementType::i32},   {s64, ElementType::i64}};
  if (types.contains(type)) return types.at(type);
  throw ConfigError(Fault::invalid_model, "the tensor {} has libdnn's type {}, which Fovea cannot read", name,
                    static_cast<int>(type));
}

Quantisation to_quantisation(const dnn::Properties& stated) {
  const auto& [count, scales, zero_count, zeros] = stated.scales;
  if (stated.scaling == dnn::Scaling::scale)
    return {{scales, scales + count}, {zeros, zeros + zero_count}, stated.axis};
  if (stated.scaling != dnn::Scaling::shift) return {};
  return Quantisation::by_shift({stated.shifts.values, stated.shifts.values + stated.shifts.count}, stated.axis);
}

// The axis of a picture's rows; its columns follow.
int row_axis(const dnn::Properties& stated) {
  return stated.order == dnn::Order::nhwc ? 1 : 2;
}

Tensor to_tensor(const std::string& name, const dnn::Properties& stated) {
  const Shape valid = to_shape(stated.valid);
  if (stated.type == dnn::Type::nv12 || stated.type == dnn::Type::nv12_separate) {
    return nv12_tensor(name, valid.at(0), valid.at(row_axis(stated) + 1), valid.at(row_axis(stated)));
  }
  const Shape aligned = to_shape(stated.aligned);
  Tensor tensor =
      padded_tensor(name, to_type(stated.type, name), valid, aligned.size() == valid.size() ? aligned : valid, nullptr);
  const Shape strides(stated.strides.begin(), stated.strides.begin() + tensor.rank());
  if (std::ranges::all_of(strides, [](auto stride) { return stride > 0; })) tensor.strides = strides;
  // The library itself moves the bytes of a picture into the BPU's range.
  if (stated.type > dnn::Type::bgr) tensor.quantisation = to_quantisation(stated);
  const auto& [scales, zeros, axis] = tensor.quantisation;
  const bool scales_fit =
      scales.size() <= 1 || (axis >= 0 && axis < tensor.rank() && std::ssize(scales) >= valid[axis]);
  if (!scales_fit || tensor.extent() > stated.bytes) {
    throw ConfigError(Fault::invalid_model,
                      "libdnn describes the tensor {} as {} in {} bytes with {} scales, which cannot be", name,
                      shape_text(valid), stated.bytes, scales.size());
  }
  return tensor;
}

}  // namespace

Runtime::Runtime(const VendorLibrary::Source& source)
    : library(source),
      version(checked_version(library)),
      explain(reinterpret_cast<decltype(explain)>(library.find("hbDNNGetErrorDesc"))),
      chip(library.find("hbDNNResize") != nullptr ? Chip::x3 : Chip::x5) {}

void Runtime::check(int status, const std::string& action) const {
  if (status == 0) return;
  static const std::map<int, std::pair<Fault, const char*>> known{
      {dnn::invalid_model, {Fault::invalid_model, "it is damaged, or is no model for a BPU"}},
      {dnn::incompatible_model, {Fault::invalid_model, "it was compiled for another chip or a later libdnn"}},
      {dnn::out_of_memory, {Fault::failed, "the BPU's memory is used up"}},
      {dnn::timeout, {Fault::timeout, "the BPU did not answer in time"}},
      {dnn::too_many_tasks, {Fault::too_many_runs, "the process has all of the BPU's 32 tasks"}}};
  const auto [fault, cause] = known.contains(status) ? known.at(status) : std::pair(Fault::failed, "it was refused");
  const char* own = explain != nullptr ? explain(status) : nullptr;
  const auto message = fmt::format("cannot {}: {} (libdnn {})", action, own != nullptr ? own : cause, status);
  if (fault == Fault::invalid_model) throw ConfigError(fault, "{}", message);
  throw Error(fault, "{}", message);
}

Memory::Memory(const Runtime& runtime, std::int64_t bytes) : runtime_(runtime) {
  runtime.check(runtime.allocate(&block_, static_cast<std::uint32_t>(bytes)),
                fmt::format("get {} bytes for the BPU", bytes));
  std::memset(block_.address, 0, block_.size);
  runtime.flush(&block_, dnn::Flush::clean);  // or the zeros might later land on top of an output
}

Memory::~Memory() {
  runtime_.free(&block_);
}

dnn::Block Memory::part(std::int64_t offset, std::int64_t bytes) const {
  return {block_.physical + offset, data() + offset, static_cast<std::uint32_t>(bytes)};
}

void Memory::flush(dnn::Flush how) {
  const int status = runtime_.flush(&block_, how);
  if (status != 0) runtime_.check(status, "flush the BPU's memory");
}

Port::Port(const std::string& name, const dnn::Properties& stated)
    : properties(stated), tensor(to_tensor(name, stated)), bytes(stated.bytes) {
  if (!tensor.is_yuv()) return;
  properties = for_picture(tensor, dnn::Type::nv12);
  bytes = tensor.shape[0] * tensor.strides[0];
}

dnn::Properties Port::for_picture(const Tensor& pixels, dnn::Type type) const {
  dnn::Properties result = properties;
  const int rows = row_axis(result);
  result.type = type;
  result.valid.sides.at(rows) = static_cast<int>(pixels.shape[1] / 3 * 2);
  result.valid.sides.at(rows + 1) = static_cast<int>(pixels.shape[2]);
  result.aligned = result.valid;
  result.aligned.sides.at(rows + 1) = static_cast<int>(pixels.strides[1]);
  result.bytes = static_cast<int>(pixels.shape[0] * pixels.shape[1] * pixels.strides[1]);
  return result;
}

Tensor nv12_tensor(const std::string& name, std::int64_t count, std::int64_t width, std::int64_t height) {
  const std::int64_t pitch = (width + dnn::pitch_step - 1) / dnn::pitch_step * dnn::pitch_step;
  return padded_tensor(name, ElementType::u8, {count, height / 2 * 3, width}, {count, height / 2 * 3, pitch}, nullptr)
      .with_layout(Layout::nv12);
}

}  // namespace fovea::horizon
