#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "framework/model/model.hpp"
#include "framework/result/result.hpp"
#include "pipelines/deployment.hpp"

namespace fovea {

// Runs a deployment: one GStreamer pipeline for each source, so that each fails alone, all sharing models and outputs.
class Runner {
 public:
  struct Observer {
    // For each frame, after the outputs have it. Calls come from several threads, but one at a time.
    std::function<void(const FrameResult&)> result = [](const FrameResult& /*result*/) {};
    // The others come from the thread that called run(). This one gets the first error of a stream.
    std::function<void(const std::string&)> failure = [](const std::string& /*message*/) {};
    std::function<void(const std::string&)> warning = [](const std::string& /*message*/) {};
    // Ten times a second, and never during `result`. Returning false ends the run early.
    std::function<bool()> tick = [] { return true; };
  };

  struct Outcome {
    bool failed = false;
    bool interrupted = false;  // by SIGINT or SIGTERM
  };

  // Checks the sources and outputs and loads the models, but starts nothing. Throws ConfigError for a mistake.
  explicit Runner(Deployment deployment);

  [[nodiscard]] const std::map<std::string, std::shared_ptr<Model>>& models() const { return models_; }

  // Blocks until every stream has ended. However it ends, frames that were read reach the outputs.
  // It may be called again, and starts from the beginning.
  Outcome run(const Observer& observer);

 private:
  // `taken` are the files that the run reads.
  void check_outputs(std::vector<fs::path> taken) const;

  Deployment deployment_;
  std::map<std::string, std::shared_ptr<Model>> models_;
};

}  // namespace fovea
