#include <algorithm>

#include "cli/command.hpp"
#include "framework/accuracy/mot_file.hpp"
#include "framework/support/error.hpp"
#include "framework/tracking/tracks.hpp"

namespace fovea::cli {
namespace {

int track(const std::vector<std::string>& operands, Settings& options) {
  if (!options.has("fps")) throw ConfigError("--fps must give the frames a second of the detections");
  const double fps = options.number("fps");
  const double threshold = options.number("threshold");
  const auto rows = accuracy::read_mot_rows(operands[0]);
  const auto is_probability = [](const accuracy::MotRow& row) { return row.score >= 0 && row.score <= 1; };
  const bool has_probabilities = std::ranges::all_of(rows, is_probability);
  if (!has_probabilities && !options.has("threshold")) {
    throw ConfigError("{} has scores outside 0 to 1; give the --threshold above which a box is sure", operands[0]);
  }
  if (!rows.empty() && std::ranges::max(rows, {}, &accuracy::MotRow::score).score < threshold)
    say("no score reaches the --threshold, so no track starts");
  Tracker tracker{Seconds(options.number("max_age"))};
  std::optional<Box> seen;  // the frame, as far as the boxes so far show it
  std::vector<Detection> detections;
  auto row = rows.begin();
  for (int frame = 0; row != rows.end();) {
    frame = tracker.tracks().empty() ? row->frame : frame + 1;
    detections.clear();
    for (; row != rows.end() && row->frame == frame; ++row) {
      const Box box = Affine{row->box[2], 0, row->box[0], 0, row->box[3], row->box[1]}({0, 0, 1, 1});
      const bool weak = row->score < threshold;
      const auto score = static_cast<float>(has_probabilities ? row->score : (weak ? 0.3 : 0.9));
      if (row->box[2] <= 0 || row->box[3] <= 0 || !box.has_area() || (weak && score < weakest_score)) continue;
      detections.push_back({box, score, 0, weak});
      seen = box.around(seen.value_or(box));
    }
    tracker.update(Seconds(frame / fps), detections, seen.value_or(Box()));
    for (const auto& each : tracker.tracks()) {
      if (each.id != 0 && each.shown) fmt::print("{}", accuracy::mot_line(frame, each.id, each.box, each.score));
    }
  }
  if (std::fflush(stdout) != 0) throw Error("cannot write standard output: {}", last_error());
  return 0;
}

}  // namespace

Command track_command() {
  const Keys keys{
      {"fps", Kind::number, "", "The frames a second of the detections", 0.01, 10'000},
      {"threshold", Kind::number, "0.4", "Boxes under this score keep tracks going, but start none", -1e9, 1e9},
      track_keys()[0]};
  return {"track", "Join MOTChallenge detections into tracks, on standard output", "DETECTIONS", 1, 1, keys, track};
}

}  // namespace fovea::cli
