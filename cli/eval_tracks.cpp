#include "cli/eval_tracks.hpp"

#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "framework/accuracy/log.hpp"
#include "framework/accuracy/mot_score.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::cli {
namespace {

using accuracy::TrackScore;

fs::path truth_in(const fs::path& sequence) {
  return fs::is_directory(sequence) ? sequence / "gt" / "gt.txt" : sequence;
}

TrackScore score(const fs::path& sequence, const fs::path& results, bool second_half) {
  const auto truth = accuracy::read_mot_rows(truth_in(sequence));
  const auto found = accuracy::read_mot_rows(results);
  if (truth.empty()) throw ConfigError("{} has no rows", truth_in(sequence).string());
  try {
    return accuracy::score_tracks(truth, found, second_half ? (truth.back().frame / 2) + 2 : 1);
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}", results.string(), error.what());
  }
}

bool write_log(const Settings& options, const fs::path& path) {
  if (!options.has("source")) throw ConfigError("--mot with --model needs the video as --source");
  if (same_file(path, truth_in(options.text("mot"))))
    throw ConfigError("--results and --mot both name {}", path.string());
  auto deployment = simple_deployment({options.text("source")}, options);
  deployment.stages.push_back(
      {"track", Deployment::Stage::Kind::own, Settings(*stage_kinds().at("track").keys, {{"pictures", "false"}})});
  Runner runner(std::move(deployment));
  return run_into(*accuracy::Log::open_tracks(path), runner);
}

std::string json_members(const TrackScore& each) {
  std::vector<std::string> members;
  for (const auto& figures : {each.shares(), each.counts()}) {
    for (const auto& [name, value] : figures) members.push_back(fmt::format(R"("{}":{})", name, value));
  }
  return fmt::to_string(fmt::join(members, ","));
}

void print(std::vector<std::pair<std::string, TrackScore>> scores, bool as_json) {
  TrackScore all;
  std::vector<std::string> sequences;
  for (const auto& [name, each] : scores) {
    all += each;
    sequences.push_back(fmt::format("{}:{{{}}}", json_string(name), json_members(each)));
  }
  if (as_json) return fmt::print("{{{},\"sequences\":{{{}}}}}\n", json_members(all), fmt::join(sequences, ","));
  if (scores.size() > 1) scores.emplace_back("all", all);
  fmt::print("{:<16}", "sequence");
  for (const auto& figures : {all.shares(), all.counts()}) {
    for (const auto& [name, value] : figures) fmt::print(" {:>6}", name);
  }
  for (const auto& [name, each] : scores) {
    fmt::print("\n{:<16.16}", name);
    for (const auto& [figure, value] : each.shares()) fmt::print(" {:>6.2f}", 100 * value);
    for (const auto& [figure, value] : each.counts()) fmt::print(" {:>6}", value);
  }
  fmt::print("\n");
}

}  // namespace

const Keys& eval_track_keys() {
  static const Keys keys{
      {"mot", Kind::path, "",
       "A MOTChallenge gt.txt or sequence; or a folder of sequences, for a folder of --results named as they are"},
      {"source", Kind::path, "", "With --mot and --model: the video"},
      {"second_half", Kind::flag, "false",
       "With --mot: score only from frame N/2 + 2, as for a detector trained on the first halves"},
  };
  return keys;
}

int eval_tracks(const Settings& options) {
  for (const Key& key : accuracy::data_set_keys() + Keys{{"report"}, {"metric"}} +
                            (options.has("file") ? Keys() : model_section_keys() + Keys{{"source"}})) {
    if (options.has(key.name)) throw ConfigError("--{} does not apply to these tracks", key.property());
  }
  if (!options.has("file") && !options.has("results"))
    throw ConfigError("--mot needs --results, or --model and --source");
  const fs::path truth = options.text("mot");
  const ScratchFolder scratch;
  const fs::path log = options.has("results") ? fs::path(options.text("results")) : scratch.path() / "tracks.txt";
  if (options.has("file") && !write_log(options, log)) return exit_failed;
  std::vector<std::pair<std::string, TrackScore>> scores;
  if (!fs::is_directory(log)) scores.emplace_back(log.stem(), score(truth, log, options.flag("second_half")));
  for (const auto& file : fs::is_directory(log)
                              ? list_files(log, [](const fs::path& each) { return each.extension() == ".txt"; })
                              : std::vector<fs::path>()) {
    scores.emplace_back(file.stem(), score(truth_in(fs::exists(truth / "gt") ? truth : truth / file.stem()), file,
                                           options.flag("second_half")));
  }
  if (fs::is_directory(log)) {
    for (const auto& sequence : fs::directory_iterator(truth)) {
      const auto name = sequence.path().filename().string();
      if (fs::exists(sequence.path() / "gt") && !fs::exists(log / (name + ".txt")))
        say(name + " has no results, and is left out");
    }
  }
  if (scores.empty()) throw ConfigError("{} holds no .txt file", log.string());
  print(std::move(scores), options.flag("json"));
  return 0;
}

}  // namespace fovea::cli
