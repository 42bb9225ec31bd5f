// A model in ONNX Runtime, and its runs.
#pragma once

#define ORT_API_MANUAL_INIT
#if __has_include(<onnxruntime_cxx_api.h>)
#include <onnxruntime_cxx_api.h>
#else
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>
#endif

#include "framework/backends/onnxruntime/onnx_file.hpp"
#include "framework/model/backend.hpp"
#include "framework/support/error.hpp"

namespace fovea::onnx {

struct SessionPlan {
  Device device;
  std::vector<Input> inputs;              // at their largest
  std::vector<bool> batched;              // for each: its first axis follows the count of pictures
  std::vector<std::string> output_names;  // to give in place of the model's own; empty for those
  bool as_is = true;
  bool full_precision = true;
  bool optimise = true;
  fs::path folder;  // of weights in other files
};

// Throws Ort::Exception.
std::unique_ptr<Network> open_session(const Ort::Env& environment, const std::string& model, SessionPlan plan);

// Without the places in ONNX Runtime's source.
std::string gist(const std::string& message);

// Turns ONNX Runtime's exceptions into one line that starts with `what`.
template <typename Failure = Error, typename Action>
auto guarded(Fault fault, const std::string& what, const Action& action) {
  try {
    return action();
  } catch (const Ort::Exception& error) {
    throw Failure(fault, "{}: {}", what, gist(error.what()));
  }
}

}  // namespace fovea::onnx
