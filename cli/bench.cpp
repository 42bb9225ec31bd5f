#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "framework/support/error.hpp"
#include "pipelines/measure.hpp"
#include "plugins/base/element.hpp"
#include "postprocess/families.hpp"

namespace fovea::cli {
namespace {

using Report = nlohmann::ordered_json;

constexpr double camera_load = 0.9;  // live cameras need headroom, or delay builds up

Report describe(const Measurement& measured) {
  return {{"fps", measured.fps()}, {"cpu_ms", measured.cpu_ms()}};
}

Report percentiles(const Measurement& measured) {
  return {
      {"p50", measured.percentile_ms(50)}, {"p90", measured.percentile_ms(90)}, {"p99", measured.percentile_ms(99)}};
}

Report bench_engine(Model& model, const std::map<Size, int>& shapes, Seconds duration) {
  Report report;
  for (const auto& [size, frames] : shapes) {
    report["inputs"].push_back(
        fmt::format("{}x{} {}", size.width, size.height, model.engine(size).network().precision()));
  }
  const auto engine = measure_engine(model, shapes, duration);
  report["engine"] = describe(engine);
  report["engine"]["latency_ms"] = percentiles(engine);
  return report;
}

Report bench_sources(const std::vector<std::string>& sources, const Settings& settings, int streams, Seconds duration) {
  std::vector<std::string> uris(std::max<size_t>(streams, sources.size()));
  for (size_t i = 0; i < uris.size(); ++i) uris[i] = sources[i % sources.size()];
  auto deployment = simple_deployment(uris, settings);
  auto decoding_only = deployment;
  decoding_only.stages.clear();
  deployment.outputs.push_back({"json", Settings(output_kinds().at("json")->keys)});
  deployment.outputs.back().settings.set("location", "/dev/null", "bench");

  Runner runner(deployment);
  Runner decoder(decoding_only);
  announce(runner.models());
  measure_pipeline(runner, Seconds(0.3));  // compiles the model and warms the caches
  const auto whole = measure_pipeline(runner, duration);
  const auto decoding = measure_pipeline(decoder, duration);
  if (whole.shapes.empty()) throw Error("the model never ran, since none of its views lies in the frames");
  Report report = bench_engine(*runner.models().begin()->second, whole.shapes, duration);

  const auto per_frame = [&](Seconds total) { return 1000 * total.count() / whole.frames; };
  report["streams"] = deployment.sources.size();
  report["pipeline"] = describe(whole);
  report["pipeline"]["latency_ms"] = percentiles(whole);
  report["stage_ms"] = {{"waiting", per_frame(whole.stages.waiting)},
                        {"sampling", per_frame(whole.stages.sampling)},
                        {"engine", per_frame(whole.stages.engine)},
                        {"postprocess", per_frame(whole.stages.postprocess)}};
  report["decoding"] = describe(decoding);
  // Both share the CPUs, and neither can go faster than it does alone.
  const double views = static_cast<double>(whole.stages.views) / whole.frames;
  report["views"] = views;
  const double cpu_ms = decoding.cpu_ms() + (views * report["engine"]["cpu_ms"].get<double>());
  report["floor_fps"] =
      std::min({1000 * usable_cpus() / cpu_ms, decoding.fps(), report["engine"]["fps"].get<double>() / views});
  if (whole.footage.count() > 0) {
    report["camera_fps"] = whole.frames / whole.footage.count();
    report["cameras"] = static_cast<int>(camera_load * whole.footage / whole.wall);
  }
  return report;
}

std::string pairs_text(const Report& values) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : values.items()) parts.push_back(fmt::format("{} {:.2f}", name, value.get<double>()));
  return fmt::to_string(fmt::join(parts, ", "));
}

void print_report(const Report& report) {
  const auto line = [](const char* title, const std::string& text) { fmt::print("{:<22}{}\n", title, text); };
  const auto rate = [&](const char* title, const char* key) {
    line(title, fmt::format("{:.1f} fps, {:.2f} ms of CPU a frame", report[key]["fps"].get<double>(),
                            report[key]["cpu_ms"].get<double>()));
    if (report[key].contains("latency_ms")) line("  latency, ms", pairs_text(report[key]["latency_ms"]));
  };
  line("Input", fmt::to_string(fmt::join(report["inputs"].get<std::vector<std::string>>(), ", ")));
  rate("Engine alone", "engine");
  if (!report.contains("pipeline")) return;
  if (report["views"] != 1)
    line("Views", fmt::format("{:.1f} a frame, each one run of the engine", report["views"].get<double>()));
  rate("Decoding alone", "decoding");
  const double floor = report["floor_fps"];
  line("Floor (both)", fmt::format("{:.1f} fps", floor));
  rate(fmt::format("Pipeline, {} stream{}", report["streams"].get<int>(), report["streams"] == 1 ? "" : "s").c_str(),
       "pipeline");
  line("  stages, wall ms", pairs_text(report["stage_ms"]));
  line("  share of the floor", fmt::format("{:.0f}%", 100 * report["pipeline"]["fps"].get<double>() / floor));
  if (!report.contains("cameras")) return;
  line("Cameras", fmt::format("{} like this at {:.1f} fps, with {:.0f}% to spare", report["cameras"].get<int>(),
                              report["camera_fps"].get<double>(), 100 * (1 - camera_load)));
}

int bench(const std::vector<std::string>& operands, Settings& options) {
  Settings settings(model_section_keys());
  settings.overlay(options);
  settings.set("file", operands[0], "command line");
  const Seconds duration(options.number("seconds"));
  Report report;
  if (operands.size() > 1) {
    report = bench_sources({operands.begin() + 1, operands.end()}, settings, options.integer("streams"), duration);
  } else {
    if (options.has("streams")) throw ConfigError("--streams needs a source to repeat, after the model");
    const auto model = Model::open(settings, all_families());
    say(model->summary());
    report = bench_engine(*model, {{model->view({{1920, 1080}}, Subject::video).input, 1}}, duration);
  }
  options.flag("json") ? fmt::print("{}\n", report.dump()) : print_report(report);
  return 0;
}

}  // namespace

Command bench_command() {
  const Keys own{
      {"streams", Kind::integer, "1", "Repeat the sources until there are this many", 1, 1000},
      {"seconds", Kind::number, "3", "How long each measurement lasts", 0.1, 3600},
      {"json", Kind::flag, "false", "Print the figures as JSON"},
  };
  return {"bench",
          "Measure a model's speed: alone, or on sources and beside the floors",
          "MODEL_AND_SOURCES",
          1,
          -1,
          own + without_file(model_section_keys()),
          bench};
}

}  // namespace fovea::cli
