// Users' Python functions, as stages and decoders. Each is named as "path/file.py:function".
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "framework/image/image.hpp"
#include "framework/model/family.hpp"

namespace fovea {

// All calls are thread-safe, and throw ConfigError if the function cannot be loaded.
class Scripts {
 public:
  // It gets a result in the upright frame, and returns the findings if it has changed them.
  using Stage = std::function<std::optional<Findings>(FrameResult, std::optional<Image>)>;

  virtual ~Scripts() = default;
  virtual Stage stage(const std::string& function) = 0;
  virtual const Family& decoder(const std::string& function) = 0;
};

bool names_script(const std::string& text);

// Starts Python in this process if the package `fovea` has not been imported yet.
Scripts& scripts();
// The package calls this.
void provide_scripts(Scripts& provided);

// What libfovea-python.so exports. It imports the package, or throws.
extern "C" void fovea_start_python();

}  // namespace fovea
