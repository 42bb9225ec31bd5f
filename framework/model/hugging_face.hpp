#pragma once

#include <string>

#include "framework/support/files.hpp"

namespace fovea {

// The ONNX export of the Transformers detector OWNER/NAME, with its recipe beside it. The first call runs
// python/export_hf.py with FOVEA_TOOLS_PYTHON (python3 by default); later ones find it in the cache.
fs::path export_from_hugging_face(const std::string& repository);

}  // namespace fovea
