#include "framework/accuracy/report.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/support/text.hpp"

namespace fovea::accuracy {
namespace {

std::vector<std::string> json_members(const std::vector<Figure>& figures, const std::string& prefix) {
  std::vector<std::string> members;
  members.reserve(figures.size());
  for (const auto& [name, value] : figures) members.push_back(fmt::format(R"("{}{}":{})", prefix, name, value));
  return members;
}

std::string class_table(const Score& score) {
  if (score.classes.empty()) return {};
  size_t width = 14;
  for (const auto& each : score.classes) width = std::clamp<size_t>(each.name.size(), width, 30);
  const auto row = [&](const std::string& name, const std::string& count, const std::vector<Figure>& figures,
                       bool heading) {
    auto line = fmt::format("{:<{}.{}} {:>9}", name, width, width, count);
    for (const auto& figure : figures) {
      line += fmt::format(" {:>{}}", heading ? figure.name : percent(figure.value),
                          std::max<size_t>(7, figure.name.size()));
    }
    return line + '\n';
  };
  auto text = row("class", score.counted, score.classes[0].figures, true);
  for (const auto& each : score.classes) text += row(each.name, std::to_string(each.count), each.figures, false);
  return text + '\n';
}

}  // namespace

std::string percent(double value) {
  return value < 0 ? "-" : fmt::format("{:.2f}", 100 * value);
}

std::string scores_text(const std::vector<Score>& scores) {
  std::string text;
  for (const auto& score : scores) {
    text += fmt::format("{}{}\n\n{}", text.empty() ? "" : "\n", score.title, class_table(score));
    for (const auto& [name, value] : score.figures)
      text += fmt::format("{:<14} {:>6}\n", score.prefix + name, percent(value));
  }
  return text;
}

std::string scores_json(const std::vector<Score>& scores) {
  std::vector<std::string> members;
  for (const auto& score : scores) {
    std::ranges::move(json_members(score.figures, score.prefix), std::back_inserter(members));
    std::vector<std::string> classes;
    classes.reserve(score.classes.size());
    for (const auto& each : score.classes) {
      classes.push_back(fmt::format(R"({{"name":{},"{}":{},{}}})", json_string(each.name), score.counted, each.count,
                                    fmt::join(json_members(each.figures, ""), ",")));
    }
    members.push_back(fmt::format(R"("{}classes":[{}])", score.prefix, fmt::join(classes, ",")));
  }
  return fmt::format("{{{}}}\n", fmt::join(members, ","));
}

}  // namespace fovea::accuracy
