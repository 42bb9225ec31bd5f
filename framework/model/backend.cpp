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
  const auto ending = lower_case(file.extension().string());
  if (modules.contains(ending)) return modules.at(ending);
  throw ConfigError("{} is not a kind of model that Fovea reads; export it as .onnx, OpenVINO .xml or .tflite",
                    file.string());
}

Backend* open_module(const std::string& name, const std::string& device) {
  auto folders = search_path("FOVEA_BACKEND_PATH");
  folders.push_back(library_dir() / "fovea");
  for (const auto& folder : folders) {
    const auto path = folder / fmt::format("libfovea-{}.so", name);
    if (fs::exists(path)) return library_function<decltype(fovea_create_backend)>(path, "fovea_create_backend")(device);
  }
  throw Error("the {0} back end is not installed: libfovea-{0}.so is not in {1} or on FOVEA_BACKEND_PATH", name,
              folders.back().string());
}

}  // namespace

std::shared_ptr<Backend> find_backend(const fs::path& file, const std::string& device) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, std::weak_ptr<Backend>> opened;
  const std::scoped_lock lock(mutex);
  const std::pair key{module_for(file), lower_case(device)};
  auto backend = opened[key].lock();
  if (!backend) opened[key] = backend = std::shared_ptr<Backend>(open_module(key.first, key.second));
  return backend;
}

}  // namespace fovea
