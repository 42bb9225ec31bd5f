#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "framework/accuracy/agreement.hpp"
#include "framework/accuracy/report.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::cli {
namespace {

using accuracy::Agreement;

// The flags hold for both models, and `side` has the keys that are this one's alone.
Settings model_settings(const std::string& file, const Settings& options, const std::string& side) {
  Settings settings(model_section_keys());
  settings.overlay(options);
  settings.set("file", file, "command line");
  std::vector<std::string> pairs;
  for (const auto& word : split(options.text(side), " ")) {
    if (pairs.empty() || word.contains('=')) {
      pairs.push_back(word);
    } else {
      pairs.back() += ' ' + word;
    }
  }
  for (const auto& pair : pairs) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos) throw ConfigError("--{}: '{}' is not of the form key=value", side, pair);
    const auto name = pair.substr(0, equals);
    const auto key = std::ranges::find(settings.keys(), name, &Key::property);
    settings.set(key != settings.keys().end() ? key->name : name, pair.substr(equals + 1), "--" + side);
  }
  return settings;
}

void print_json(const Agreement& agreement, std::int64_t frames) {
  nlohmann::ordered_json report{{"frames", frames}};
  for (const auto& [name, value] : agreement.figures()) report[name] = value;
  report["worst_frame"] = agreement.worst_frame();
  report["labels"] = nlohmann::ordered_json::array();
  for (const auto& [label, counts] : agreement.by_label()) {
    report["labels"].push_back({{"label", label}, {"a", counts.first}, {"b", counts.second}, {"both", counts.both}});
  }
  fmt::print("{}\n", report.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

void print_text(const Agreement& agreement, std::int64_t frames) {
  const auto row = [](const auto&... cells) { fmt::print("{:<26} {:>10} {:>10} {:>10} {:>10}\n", cells...); };
  if (!agreement.by_label().empty()) row("label", "A", "B", "both", "agreement");
  for (const auto& [label, counts] : agreement.by_label())
    row(label, counts.first, counts.second, counts.both, accuracy::percent(counts.share()));
  const auto line = [](const std::string& name, const std::string& text) { fmt::print("{:<26} {:>10}\n", name, text); };
  line(agreement.by_label().empty() ? "frames" : "\nframes                    ", std::to_string(frames));
  for (auto [name, value] : agreement.figures()) {
    std::ranges::replace(name, '_', ' ');
    name == "agreement" ? line("agreement, %", accuracy::percent(value)) : line(name, fmt::format("{:.4f}", value));
  }
  if (!agreement.worst_frame().empty()) line("most differences in", agreement.worst_frame());
}

int compare(const std::vector<std::string>& operands, Settings& options) {
  const Settings first = model_settings(operands[0], options, "a");
  auto deployment = simple_deployment({operands.begin() + 2, operands.end()}, first);
  deployment.models = {{"A", first}, {"B", model_settings(operands[1], options, "b")}};
  deployment.stages = {{"A"}, {"B"}};
  for (auto& [name, model] : deployment.models) model.set("model_name", name, "compare");
  Runner runner(std::move(deployment));
  const auto kind = [&](const char* model) { return runner.models().at(model)->family().finds(); };
  if (kind("A") != kind("B")) {
    throw ConfigError("{} gives {} and {} gives {}, which cannot be compared", operands[0], kind_name(kind("A")),
                      operands[1], kind_name(kind("B")));
  }
  announce(runner.models());

  Agreement agreement("A");
  Progress progress;
  auto observer = progress.observer();
  observer.result = [&, count = observer.result](const FrameResult& result) {
    count(result);
    agreement.add(result);
  };
  if (runner.run(observer).failed) return exit_failed;
  (options.flag("json") ? print_json : print_text)(agreement, progress.frames());
  voice_doubts(runner.models());
  return 0;
}

}  // namespace

Command compare_command() {
  const Keys own{
      {"a", Kind::text, "", "Keys for the first model alone, such as 'device=gpu precision=reduced'"},
      {"b", Kind::text, "", "The same for the second"},
      {"json", Kind::flag, "false", "Print the figures as JSON"},
  };
  return {"compare",
          "Run two models, or one in two ways, on the same frames and report how far they agree",
          "A_B_AND_SOURCES",
          3,
          -1,
          own + without_file(model_section_keys()),
          compare};
}

}  // namespace fovea::cli
