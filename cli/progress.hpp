#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "framework/accuracy/log.hpp"
#include "pipelines/runner.hpp"

namespace fovea::cli {

// Counts what a run finds and reports it on standard error: a line that updates itself on a terminal, and otherwise a
// new one every ten seconds.
class Progress {
 public:
  // With a runner, it shows a table of that one's sources, and otherwise speaks only every ten minutes.
  explicit Progress(const Runner* unattended = nullptr) : unattended_(unattended) {}

  // It prints events, failures and warnings too. The progress must outlive the run.
  Runner::Observer observer();

  // The closing lines: speed, and counts by label.
  void summarise(bool interrupted) const;

  [[nodiscard]] std::int64_t frames() const { return frames_; }

 private:
  void tell(const std::string& stream, const Event& event);
  void count(const FrameResult& result);
  void tally(const Findings& found, const std::string& subjects);
  void show();
  [[nodiscard]] std::string speed() const;

  const Runner* unattended_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point shown_ = started_;
  std::int64_t frames_ = 0;
  std::map<std::string, std::map<std::string, std::int64_t>> tallies_;  // by title
};

// Runs a deployment, and finishes the log with all its results. Returns false if the run failed or was interrupted.
bool run_into(accuracy::Log& log, Runner& runner);

}  // namespace fovea::cli
