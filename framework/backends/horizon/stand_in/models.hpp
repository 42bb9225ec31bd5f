// What the stand-in for libdnn runs. libdnn.cpp keeps the library's contract; another file supplies these.
#pragma once

#include <functional>
#include <optional>

#include <memory>
#include "framework/backends/horizon/dnn.hpp"
#include "framework/support/files.hpp"
#include "framework/tensor/tensor.hpp"

namespace fovea::horizon::stand_in {

struct Port {
  Tensor tensor;  // without data
  dnn::Source source = dnn::Source::memory;
  std::vector<std::uint8_t> shifts;  // if set, these are reported in place of the tensor's scales
};

// In the device's memory. A picture is packed NV12, of any size if it comes with a region.
struct Job {
  std::vector<Tensor> inputs;
  std::optional<dnn::Roi> region;
  std::vector<Tensor> outputs;
  dnn::Control control;
};

struct Model {
  std::string name;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  // Called on several threads at once. Throws Error. A released task may outlive the model, and shares this.
  using Run = std::function<void(const Job& job)>;
  std::shared_ptr<const Run> run;
};

// Throws Error with the reason.
std::vector<Model> read_models(const fs::path& file);

// The version of libdnn to claim.
const char* version();

// The milliseconds to wait for a task, of those that the caller allows.
int patience(int allowed);

// Blocks, packs and tasks that were not given back, and calls that broke the contract.
extern "C" int fovea_dnn_faults();

}  // namespace fovea::horizon::stand_in
