#include <fmt/format.h>

#include <algorithm>

#include "framework/accuracy/report.hpp"
#include "framework/image/still.hpp"
#include "framework/support/error.hpp"

namespace fovea::accuracy {
namespace {

constexpr Size picture_bounds{640, 640};

constexpr std::string_view head = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="generator" content="Fovea">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em auto; padding: 0 1em; max-width: 80em; color: #222 }
table { border-collapse: collapse }
th, td { padding: .15em .7em; text-align: right; border-bottom: 1px solid #ddd; font-variant-numeric: tabular-nums }
th:first-child { text-align: left }
.beside { display: flex; flex-wrap: wrap; gap: 2em; align-items: start }
.curve { fill: #1f77b433; stroke: #1f77b4 } .frame { fill: none; stroke: #bbb }
.chart { width: 26rem; max-width: 100%; font-size: 4.5px } td svg { width: 6em; height: 2em; display: block }
rect, polygon { vector-effect: non-scaling-stroke }
.cases { display: grid; grid-template-columns: repeat(auto-fill, minmax(22em, 1fr)); gap: 1.5em }
figure { margin: 0; overflow-wrap: anywhere } figure rect { fill: transparent; stroke: currentColor; stroke-width: 2 }
.right { color: #00b050 } .wrong { color: #f02020 } .missed { color: #e0a000 } .missed rect { stroke-dasharray: 5 3 }
figure text { fill: currentColor; stroke: #000; stroke-width: .18em; paint-order: stroke }
.pixels { mix-blend-mode: screen }
</style>
)";

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    safe += std::string_view("&<>\"'").contains(letter) ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return safe;
}

// In a square of 100.
std::string curve(const std::vector<double>& precisions) {
  std::string points = "0,100";
  for (size_t recall = 0; recall < precisions.size(); ++recall)
    points += fmt::format(" {},{:.1f}", recall, 100 * (1 - precisions[recall]));
  return fmt::format(R"(<rect class="frame" width="100" height="100"/><polygon class="curve" points="{} 100,100"/>)",
                     points);
}

std::string mean_chart(const std::vector<ClassScore>& classes) {
  if (classes.empty() || classes[0].precisions.empty()) return {};
  std::vector<double> mean(classes[0].precisions.size());
  for (const auto& each : classes) {
    for (size_t i = 0; i < mean.size(); ++i) mean[i] += each.precisions[i] / static_cast<double>(classes.size());
  }
  std::string ticks;
  for (int tick = 0; tick <= 100; tick += 25) {
    ticks += fmt::format(
        R"(<text x="{0}" y="106" text-anchor="middle">{0}</text><text x="-2" y="{1}" text-anchor="end">{0}</text>)",
        tick, 101.5 - tick);
  }
  return fmt::format(
      R"svg(<svg class="chart" viewBox="-18 -12 124 128" role="img">{}{}<text y="-4">Mean of the classes, at an overlap of 0.5</text>)svg"
      R"svg(<text x="43" y="113">Recall, %</text><text transform="translate(-13 62) rotate(-90)">Precision, %</text></svg>)svg",
      curve(mean), ticks);
}

std::string class_section(const Score& score) {
  if (score.classes.empty()) return {};
  auto table = fmt::format("<h3>Classes</h3><table><tr><th>class<th>{}", score.counted);
  for (const auto& figure : score.classes[0].figures) table += "<th>" + figure.name;
  if (!score.classes[0].precisions.empty()) table += "<th>precision by recall";
  for (const auto& each : score.classes) {
    table += fmt::format("\n<tr><th>{}<td>{}", escaped(each.name), each.count);
    for (const auto& figure : each.figures) table += "<td>" + percent(figure.value);
    if (each.precisions.empty()) continue;
    table +=
        fmt::format(R"(<td><svg viewBox="0 0 100 100" preserveAspectRatio="none">{}</svg>)", curve(each.precisions));
  }
  return table + "</table>\n";
}

std::string drawing(const Case& each, const fs::path& file) {
  const Image image = load_still(file);
  const auto [width, height] = image.geometry.stored;
  const auto layer = [&](const char* kind, const char* style, const std::string& bytes) {
    return fmt::format(
        R"(<image class="{}" width="{}" height="{}" preserveAspectRatio="none" href="data:image/{};base64,{}"/>)",
        style, width, height, kind, base64(bytes));
  };
  const int letters = std::max(1, width / 40);
  auto svg = fmt::format(R"(<svg viewBox="0 0 {} {}" font-size="{}" role="img">)", width, height, letters) +
             layer("jpeg", "photo", encode_jpeg(image, picture_bounds));
  if (!each.wrong_pixels.empty()) svg += layer("png", "pixels", each.wrong_pixels);
  for (const auto& [box, label, verdict] : each.marks) {
    constexpr std::array styles{"right", "wrong", "missed"};
    // Only what is wrong is labelled in the picture, or a crowd would be all text.
    const auto text = verdict != Case::Verdict::wrong
                          ? ""
                          : fmt::format(R"(<text x="{:.1f}" y="{:.1f}">{}</text>)", box.left,
                                        box.top + static_cast<float>(letters), escaped(label));
    svg += fmt::format(
        R"(<g class="{}"><title>{}</title><rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>{}</g>)",
        styles.at(static_cast<size_t>(verdict)), escaped(label), box.left, box.top, box.width(), box.height(), text);
  }
  return svg + "</svg>";
}

std::string worst_cases(const Score& score, const DataSet& truth) {
  if (score.worst.empty()) return {};
  std::string html = "<h3>The worst pictures</h3>";
  if (!score.worst[0].marks.empty()) {
    html +=
        R"(<p>Boxes are <b class="right">right</b>, <b class="wrong">wrong</b> or <b class="missed">missed</b>. Point at one for its label.)";
  }
  html += R"(<div class="cases">)";
  for (const auto& each : score.worst) {
    const auto& file = truth.pictures[each.picture].file;
    html += "\n<figure>";
    try {
      if (!truth.folder.empty()) html += drawing(each, truth.folder / file);
    } catch (const Error& error) {
      html += "<p>" + escaped(error.what());
    }
    html += fmt::format("<figcaption><b>{}</b>: {}</figcaption></figure>", escaped(file), escaped(each.note));
  }
  return html + "</div>\n";
}

}  // namespace

std::string scores_html(const std::vector<Score>& scores, const DataSet& truth, const std::string& subject) {
  auto html = fmt::format("{0}<title>Accuracy of {1}</title>\n<h1>Accuracy of {1}</h1>\n", head, escaped(subject));
  for (const auto& score : scores) {
    html += fmt::format(R"(<h2>{}</h2><div class="beside"><table>)", score.title);
    for (const auto& [name, value] : score.figures) html += fmt::format("\n<tr><th>{}<td>{}", name, percent(value));
    html += "</table>" + mean_chart(score.classes) + "</div>\n" + worst_cases(score, truth) + class_section(score);
  }
  return html + "</html>\n";
}

bool is_own_report(const std::string& start) {
  return start.starts_with(head.substr(0, head.find("Fovea") + 5));
}

}  // namespace fovea::accuracy
