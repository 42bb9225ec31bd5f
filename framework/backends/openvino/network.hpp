// A compiled model and its runs.
#pragma once

#include <openvino/openvino.hpp>

#include "framework/model/backend.hpp"
#include "framework/support/error.hpp"

namespace fovea::openvino {

// Marks an output that is stored channels last, as convolutions make it. The name survives saving.
inline constexpr std::string_view channels_last_mark = "#nhwc";

// From copies of one model, which take `concurrency` runs at once between them. Unless the plan is `as_is`, the model
// takes its picture channels last.
std::unique_ptr<Network> make_network(std::vector<ov::CompiledModel> copies, int concurrency, const Plan& plan);

// OpenVINO's messages run over many lines, most of which say where in its source they passed.
std::string gist(const char* message);

// Turns OpenVINO's exceptions into one line that starts with `what`.
template <typename Failure = Error, typename Action>
auto guarded(Fault fault, const std::string& what, const Action& action) {
  try {
    return action();
  } catch (const ov::Exception& error) {
    throw Failure(fault, "{}: {}", what, gist(error.what()));
  }
}

}  // namespace fovea::openvino
