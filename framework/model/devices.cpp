#include "framework/model/devices.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/support/error.hpp"
#include "framework/support/shared.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

struct Choice {
  const DeviceKind& kind;
  Device device;
};

// OpenVINO's users write gpu.1, and the others cuda:1.
Choice parse(const std::string& text) {
  const size_t separator = text.find_first_of(":.");
  Device device{lower_case(trim(text.substr(0, separator)))};
  std::vector<std::string> names;
  for (const auto& kind : device_kinds()) {
    names.emplace_back(kind.name);
    if (kind.name != device.name) continue;
    if (separator == std::string::npos) return {kind, device};
    device.number = to_integer(text.substr(separator + 1));
    if (kind.numbered && device.number.value_or(-1) >= 0) return {kind, device};
    throw ConfigError(Fault::no_device, "there is no device '{0}'; write {1}{2}", text, kind.name,
                      kind.numbered ? fmt::format(", or {}:1 for the second", kind.name) : "");
  }
  throw ConfigError(Fault::no_device, "there is no device '{}'; {}", text, suggest(device.name, names));
}

std::vector<std::string> devices_that_run(const fs::path& file) {
  std::vector<std::string> names;
  for (const auto& kind : device_kinds()) {
    if (std::ranges::count(kind.endings, lower_case(file.extension().string())) > 0) names.emplace_back(kind.name);
  }
  return names;
}

struct Module {
  explicit Module(const Choice& choice)
      : backend(library_function<decltype(fovea_create_backend)>(find_module(choice.kind.module),
                                                                 "fovea_create_backend")(choice.device)) {}

  std::unique_ptr<Backend> backend;
};

}  // namespace

fs::path find_module(const std::string& name) {
  auto folders = search_path("FOVEA_BACKEND_PATH");
  folders.push_back(library_dir() / "fovea");
  for (const auto& folder : folders) {
    if (auto path = folder / fmt::format("libfovea-{}.so", name); fs::exists(path)) return path;
  }
  throw Error(Fault::no_device,
              "the {0} back end is not installed: libfovea-{0}.so is not in {1} or on FOVEA_BACKEND_PATH", name,
              folders.back().string());
}

std::span<const DeviceKind> device_kinds() {
  static const std::vector<DeviceKind> kinds{
      {"cpu", "openvino", {".onnx", ".xml", ".tflite"}, false, "ort"},
      {"gpu", "openvino", {".onnx", ".xml", ".tflite"}, true},
      {"npu", "openvino", {".onnx", ".xml", ".tflite"}, true},
      {"ort", "onnxruntime", {".onnx"}},
      {"cuda", "onnxruntime", {".onnx"}, true},
      {"tensorrt", "onnxruntime", {".onnx"}, true},
      {"bpu", "horizon", {".bin", ".hbm"}},
      {"bpu-sim", "horizon", {".bin", ".hbm"}},
      {"tpu", "sophgo", {".bmodel"}, true, "tpu-sim"},
      {"tpu-sim", "sophgo", {".bmodel"}},
      {"nnie", "nnie", {".wk"}},
  };
  return kinds;
}

bool is_model(const fs::path& file) {
  return !devices_that_run(file).empty();
}

std::vector<std::string> devices_for(const fs::path& file, const std::string& device) {
  const auto able = devices_that_run(file);
  if (able.empty()) {
    throw ConfigError(Fault::invalid_model,
                      "{} is not a kind of model that Fovea reads; export it as .onnx, OpenVINO .xml or .tflite, or "
                      "compile it to .bin, .hbm, .bmodel or .wk",
                      file.string());
  }
  const bool automatic = lower_case(trim(device)) == "auto";
  if (const auto xml = fs::path(file).replace_extension(".xml"); automatic && able[0] == "bpu" && fs::exists(xml)) {
    throw ConfigError(Fault::invalid_model, "{} holds the weights of {}; name that file", file.string(), xml.string());
  }
  std::vector devices{automatic ? able[0] : device};
  const DeviceKind& kind = parse(devices[0]).kind;
  if (std::ranges::count(able, kind.name) == 0) {
    throw ConfigError(Fault::no_device, "{} cannot run on the device {}, only on {}", file.string(), device,
                      fmt::join(able, ", "));
  }
  if (automatic && kind.stand_in != nullptr && std::ranges::count(able, kind.stand_in) > 0)
    devices.emplace_back(kind.stand_in);
  return devices;
}

std::shared_ptr<Backend> find_backend(const std::string& device) {
  const Choice choice = parse(device);
  const auto module =
      shared_by<Module>(fmt::format("{}:{}", choice.kind.name, choice.device.number.value_or(0)), choice);
  return {module, module->backend.get()};
}

}  // namespace fovea
