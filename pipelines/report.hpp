#pragma once

#include <string>
#include <vector>

#include "plugins/status.hpp"

namespace fovea {

// How a source is doing. Counts are since it started; rates, delays and shares are of the last few seconds.
struct SourceReport {
  struct Stage {
    std::string name;
    gst::StageStatus counts;
    double fps = 0;
    Seconds delay{};
    double share = 0;  // of its device, from 0 to 1
  };

  std::string name;
  std::string state;  // connecting, up, down, ended or failed
  gst::SourceStatus counts;
  std::int64_t frames = 0;  // that reached the outputs
  double fps = 0;
  Seconds delay{};  // from a decoded frame to its written result
  std::vector<Stage> stages;
  std::vector<std::pair<std::string, gst::OutputStatus>> outputs;  // by kind

  [[nodiscard]] std::int64_t dropped() const {
    std::int64_t total = counts.dropped;
    for (const Stage& stage : stages) total += stage.counts.dropped;
    return total;
  }
};

// In Prometheus's text format.
std::string metrics_text(const std::vector<SourceReport>& sources);

}  // namespace fovea
