// The measurements behind `fovea bench`.
#pragma once

#include <map>
#include <vector>

#include "pipelines/runner.hpp"

namespace fovea {

struct Measurement {
  double frames = 0;
  Seconds wall{};
  Seconds cpu{};                     // of the whole process
  std::vector<double> latencies_ms;  // sorted

  [[nodiscard]] double fps() const { return frames / wall.count(); }
  [[nodiscard]] double cpu_ms() const { return 1000 * cpu.count() / frames; }
  [[nodiscard]] double percentile_ms(double percent) const;
};

struct PipelineMeasurement : Measurement {
  Timing stages;               // summed over all frames
  std::map<Size, int> shapes;  // frames by input size
  Seconds footage{};           // how long the frames last when played
};

// Runs the deployment again and again for about `duration`. Latency is from a decoded frame to its written result.
// Throws Error if a stream fails or the user interrupts.
PipelineMeasurement measure_pipeline(Runner& runner, Seconds duration);

// Keeps the device busy for `duration` with the model alone, at these input sizes in these proportions.
Measurement measure_engine(Model& model, const std::map<Size, int>& shapes, Seconds duration);

}  // namespace fovea
