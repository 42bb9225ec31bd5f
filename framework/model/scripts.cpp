#include "framework/model/scripts.hpp"

#include <atomic>

#include "framework/model/devices.hpp"
#include "framework/support/system.hpp"

namespace fovea {
namespace {

std::atomic<Scripts*>& provider() {
  static std::atomic<Scripts*> provided = nullptr;
  return provided;
}

}  // namespace

bool names_script(const std::string& text) {
  return text.ends_with(".py") || text.contains(".py:");
}

Scripts& scripts() {
  if (provider() == nullptr) {
    try {
      library_function<decltype(fovea_start_python)>(find_module("python"), "fovea_start_python")();
    } catch (const Error& error) {
      throw ConfigError("cannot start Python: {}", error.what());
    }
  }
  return *provider();
}

void provide_scripts(Scripts& provided) {
  provider() = &provided;
}

}  // namespace fovea
