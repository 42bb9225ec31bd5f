#pragma once

#include <mutex>

#include "framework/runtime/run.hpp"
#include "python/bindings/arrays.hpp"

namespace fovea::python {

// Runs one model on arrays. Outputs stay where the device wrote them, and their run returns to a pool when Python lets
// go of the last one.
class Runs : public std::enable_shared_from_this<Runs> {
 public:
  explicit Runs(Net net) : net_(std::move(net)) {}

  // These need the GIL, and release it while they wait.
  std::vector<Held> on_arrays(const nb::tuple& arrays, const Placement& placement);
  std::vector<std::vector<Held>> on_regions(const nb::tuple& pairs, const Placement& placement);

 private:
  std::unique_ptr<Run> take();
  std::vector<Held> finish(std::unique_ptr<Run> run);

  Net net_;
  std::mutex mutex_;  // guards the rest
  std::vector<std::unique_ptr<Run>> idle_;
  int held_ = 0;
};

}  // namespace fovea::python
