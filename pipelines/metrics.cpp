#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>

#include "pipelines/report.hpp"

namespace fovea {

std::string metrics_text(const std::vector<SourceReport>& sources) {
  std::vector<prometheus::MetricFamily> families;
  std::vector<prometheus::ClientMetric::Label> labels;
  const auto add = [&](const std::string& name, const char* help, auto value) {
    auto family = std::ranges::find(families, name, &prometheus::MetricFamily::name);
    const auto type = name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    if (family == families.end()) family = families.insert(family, {name, help, type});
    auto& metric = family->metric.emplace_back();
    metric.label = labels;
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  };
  for (const SourceReport& source : sources) {
    labels = {{"source", source.name}};
    add("fovea_source_up", "Whether frames are coming", source.state == "up");
    if (const auto records = source.counts.records)
      add("fovea_source_recording_up", "Whether packets of `record_uri` are coming", *records);
    add("fovea_source_frames_total", "Frames whose results were written", source.frames);
    add("fovea_source_fps", "Results a second, of late", source.fps);
    add("fovea_source_delay_seconds", "Mean time from a decoded frame to its written result, of late",
        source.delay.count());
    add("fovea_source_dropped_frames_total", "Decoded frames that were dropped, in the source or any stage",
        source.dropped());
    add("fovea_source_lost_packets_total", "RTP packets that were lost or dropped", source.counts.lost_packets);
    add("fovea_source_reconnects_total", "Times that the camera came back", source.counts.reconnects);
    add("fovea_source_time_jumps_total", "Times that its timestamps jumped", source.counts.jumps);
    for (int position = 0; const auto& stage : source.stages) {
      labels = {{"source", source.name}, {"stage", std::to_string(position++)}, {"model", stage.name}};
      add("fovea_stage_frames_total", "Frames that the model analysed", stage.counts.frames);
      add("fovea_stage_fps", "Frames that it analysed a second, of late", stage.fps);
      add("fovea_stage_delay_seconds", "Mean time from a frame's coming to its outputs, of late", stage.delay.count());
      add("fovea_stage_dropped_frames_total", "Frames that it had no time for", stage.counts.dropped);
      add("fovea_stage_device_share", "Its share of the device's time, from 0 to 1, of late", stage.share);
    }
    for (int position = 0; const auto& [kind, status] : source.outputs) {
      labels = {{"source", source.name}, {"output", std::to_string(position++)}, {"kind", kind}};
      add("fovea_output_dropped_total", "Results, pictures, packets or messages that it did not deliver",
          status.dropped);
      add("fovea_output_up", "Whether it can write, or reach its receiver", status.is_up());
    }
  }
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace fovea
