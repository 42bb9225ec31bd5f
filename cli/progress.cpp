#include "cli/progress.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include <cstdlib>
#include <utility>
#include "cli/command.hpp"
#include "cli/status_table.hpp"

namespace fovea::cli {

Runner::Observer Progress::observer() {
  return {[this](const FrameResult& result) { count(result); },
          [this](const std::string& stream, const Event& event) { tell(stream, event); },
          [](const std::string& text) { log(Level::error, text); },
          [](const std::string& text) { log(Level::warning, text); },
          [this] {
            show();
            return true;
          },
          [] {
            log(Level::error, "a stage or an output does not finish, so the last results are lost");
            std::_Exit(exit_failed);
          },
          say};
}

void Progress::tell(const std::string& stream, const Event& event) {
  const std::string subject = event.kind.starts_with("recording") ? "the stream to record is " : "";
  if (event.kind.ends_with("_down")) log(Level::warning, subject + "down: " + event.reason, stream);
  if (event.kind.ends_with("_up")) log(Level::info, subject + "up", stream);
  if (event.kind == "unreadable") log(Level::warning, event.reason, stream);
  if (event.record) ++tallies_["tracks by label"][event.label];
  if (event.record && !event.record->name.empty()) ++tallies_["tracks by name"][event.record->name];
  if (event.kind == "cross") ++tallies_[stream + ": crossings"][event.name + ' ' + event.direction];
  if (event.kind == "enter") ++tallies_[stream + ": entries"][event.name];
}

void Progress::count(const FrameResult& result) {
  ++frames_;
  tally(result, "frames");
  for_each_object(result, [&](const Object& object) { tally(object.attached, "objects"); });
}

void Progress::tally(const Findings& found, const std::string& subjects) {
  for (const auto& object : found.objects) ++tallies_["boxes by label"][object.label];
  std::string model;
  for (const auto& each : found.classes) {
    if (std::exchange(model, each.model) != each.model) ++tallies_[subjects + " by best class"][each.label];
  }
  for (const auto& each : found.texts) ++tallies_["texts by model"][each.model];
  for (const auto& each : found.embeddings) ++tallies_["embeddings by model"][each.model];
  for (const auto& each : found.maps) ++tallies_["class maps by model"][each.model];
  for (const auto& each : found.skipped) ++tallies_["skipped by " + each.model][each.reason];
}

std::string Progress::speed() const {
  const double seconds = Seconds(Clock::now() - started_).count();
  return fmt::format("{} frame{} in {:.2f} s, {:.1f} fps", frames_, frames_ == 1 ? "" : "s", seconds,
                     static_cast<double>(frames_) / seconds);
}

void Progress::show() {
  const bool terminal = is_interactive();
  if (Clock::now() - shown_ < Seconds(terminal ? 0.25 : (unattended_ != nullptr ? 600 : 10))) return;
  shown_ = Clock::now();
  if (terminal && unattended_ != nullptr) {
    draw_status(unattended_->report());
  } else {
    terminal ? fmt::print(stderr, "\r\033[K{}", speed()) : say(speed() + " so far");
  }
}

void Progress::summarise(bool interrupted) const {
  say((interrupted ? "stopped after " : "") + speed());
  for (const auto& [title, tally] : tallies_) {
    std::vector<std::pair<std::string, std::int64_t>> counts(tally.begin(), tally.end());
    std::ranges::stable_sort(counts, std::greater(), [](const auto& entry) { return entry.second; });
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [label, count] : counts) parts.push_back(fmt::format("{} {}", label, count));
    say(fmt::format("{}: {}", title, fmt::join(parts, ", ")));
  }
}

bool run_into(accuracy::Log& log, Runner& runner) {
  announce(runner.models());
  Progress progress;
  auto observer = progress.observer();
  observer.result = [&, count = observer.result](const FrameResult& result) {
    count(result);
    log.add(result);
  };
  const auto outcome = runner.run(observer);
  if (outcome.interrupted) say("stopped before the last image, so there is no score");
  if (outcome.failed || outcome.interrupted) return false;
  log.finish();
  voice_doubts(runner.models());
  return true;
}

}  // namespace fovea::cli
