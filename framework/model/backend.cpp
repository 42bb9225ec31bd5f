#include "framework/model/backend.hpp"

#include <map>
#include <mutex>

#include "framework/support/error.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

std::string module_for(const fs::path& file) {
  static const std::map<std::string, std::string> modules{
      {".onnx", "openvino"},
      {".xml", "openvino"},
      {".tflite", "openvino"},
  };
  const auto found = modules.find(lower_case(file.extension().string()));
  return found != modules.end() ? found->second : "";
}

Backend* open_module(const std::string& name, const std::string& device) {
  auto folders = search_path("FOVEA_BACKEND_PATH");
  folders.push_back(library_dir() / "fovea");
  for (const auto& folder : folders) {
    const auto path = folder / fmt::format("libfovea-{}.so", name);
    if (fs::exists(path)) return library_function<decltype(fovea_create_backend)>(path, "fovea_create_backend")(device);
  }
  throw Error(Fault::no_device,
              "the {0} back end is not installed: libfovea-{0}.so is not in {1} or on FOVEA_BACKEND_PATH", name,
              folders.back().string());
}

std::shared_ptr<Backend> shared_backend(const std::string& module, const std::string& device) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, std::weak_ptr<Backend>> opened;
  const std::scoped_lock lock(mutex);
  const std::pair key{module, lower_case(device)};
  auto backend = opened[key].lock();
  if (!backend) opened[key] = backend = std::shared_ptr<Backend>(open_module(key.first, key.second));
  return backend;
}

}  // namespace

bool is_model(const fs::path& file) {
  return !module_for(file).empty();
}

std::shared_ptr<Backend> find_backend(const fs::path& file, const std::string& device) {
  if (is_model(file)) return shared_backend(module_for(file), device);
  throw ConfigError(Fault::invalid_model,
                    "{} is not a kind of model that Fovea reads; export it as .onnx, OpenVINO .xml or .tflite",
                    file.string());
}

std::shared_ptr<Backend> find_backend(const std::string& device) {
  return shared_backend("openvino", device);
}

}  // namespace fovea
