#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <glib.h>
#include <set>
#include "framework/model/model.hpp"
#include "framework/result/result.hpp"
#include "pipelines/checks.hpp"
#include "pipelines/deployment.hpp"
#include "pipelines/outputs.hpp"
#include "pipelines/report.hpp"

namespace fovea {

class Stream;

// Runs a deployment: one GStreamer pipeline for each source, so that each fails alone, all sharing models and outputs.
class Runner {
 public:
  struct Observer {
    // For each frame and each event, after the outputs were given it. Calls come from several threads, but one at a
    // time.
    std::function<void(const FrameResult&)> result = [](const FrameResult& /*result*/) {};
    std::function<void(const std::string& stream, const Event&)> event = [](const std::string& /*stream*/,
                                                                            const Event& /*event*/) {};
    // The others come from the thread that called run(). This one gets the first error of a stream.
    std::function<void(const std::string&)> failure = [](const std::string& /*message*/) {};
    std::function<void(const std::string&)> warning = [](const std::string& /*message*/) {};
    // Ten times a second, and never during `result`. Returning false ends the run early.
    std::function<bool()> tick = [] { return true; };
    // The streams have not ended 25 s after a signal, or 1 s after a second one.
    std::function<void()> stuck = [] {};
    // An output has started a file.
    std::function<void(const std::string&)> news = [](const std::string& /*message*/) {};
    // If set, it gets each result with its picture, and those that hold only events. Calls come from several threads at
    // once, and each holds up only its own stream.
    std::function<void(const FrameResult&, std::optional<Image>)> consumer;
    // Otherwise SIGINT and SIGTERM are left to the program.
    bool takes_signals = true;
  };

  struct Outcome {
    bool failed = false;
    bool interrupted = false;                         // by SIGINT or SIGTERM
    std::int64_t dropped = 0;                         // frames of live sources
    std::map<std::string, std::int64_t> undelivered;  // by kind of output

    void add(const SourceReport& report);
  };

  // Checks all and loads the models, but starts nothing. Throws MistakesError.
  explicit Runner(Deployment deployment);
  ~Runner();
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  [[nodiscard]] const Deployment& deployment() const { return deployment_; }
  [[nodiscard]] const Models& models() const { return models_; }
  // It is dispatched while the run lasts, as the thread's default.
  [[nodiscard]] GMainContext* context() const { return context_.get(); }

  // Blocks until every stream has ended, or with an API until it is stopped. However it ends, frames that were read
  // reach the outputs. It may be called again, and starts from the beginning.
  Outcome run(const Observer& observer);

  // The rest is for that context. Sources whose pipeline would differ are finished and started anew, and the others
  // are not touched. If these throw ConfigError, nothing has changed.
  // `replace` says which sources it adds, restarts and removes.
  std::string replace(Deployment deployment);
  void put_source(const Deployment::Source& source);
  void remove_source(const std::string& name);

  [[nodiscard]] std::vector<SourceReport> report() const;
  [[nodiscard]] std::optional<Image> picture(const std::string& source) const;
  [[nodiscard]] bool stopping() const { return stopping_; }

 private:
  void note_wanted();
  // Returns whether any stream is left to wait for.
  bool reconcile(const Observer& observer, Outcome& outcome);

  Deployment deployment_;
  Models models_;
  std::unique_ptr<GMainContext, decltype(&g_main_context_unref)> context_{g_main_context_new(), g_main_context_unref};
  OpenOutputs outputs_;
  std::map<std::string, std::string> wanted_;  // the signature of each source
  std::map<std::string, std::unique_ptr<Stream>> streams_;
  bool stopping_ = false;
};

}  // namespace fovea
