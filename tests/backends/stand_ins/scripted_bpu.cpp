// Models for the stand-in of libdnn that no compiler has made: a file is a JSON list of their descriptions. A model
// `does` one of: pool; echo, which gives its picture and how it was called; replay, which gives the bytes of a file.
#include <atomic>
#include <cstring>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "framework/backends/horizon/stand_in/models.hpp"
#include "framework/support/error.hpp"
#include "framework/support/system.hpp"
#include "tests/backends/stand_ins/pool.hpp"

namespace fovea::horizon::stand_in {
namespace {

using Json = nlohmann::json;

Port read_port(const Json& stated) {
  const auto shape = stated.at("shape").get<Shape>();
  const std::string type = stated.at("type");
  const auto element = type == "int8" ? ElementType::i8 : (type == "int32" ? ElementType::i32 : ElementType::u8);
  Port port{padded_tensor(stated.at("name"), element, shape, stated.value("padded", shape), nullptr)};
  if (type == "pyramid" || type == "resizer") {
    port.tensor.layout = Layout::nv12;
    port.source = type == "pyramid" ? dnn::Source::pyramid : dnn::Source::resizer;
  }
  port.shifts = stated.value("shifts", port.shifts);
  port.tensor.quantisation = port.shifts.empty() ? Quantisation{stated.value("scales", std::vector<float>()), {}, 1}
                                                 : Quantisation::by_shift({port.shifts.begin(), port.shifts.end()}, 1);
  return port;
}

// The one core takes jobs in the order in which they arrive.
void occupy_core(std::chrono::milliseconds duration) {
  static std::mutex mutex;
  static Clock::time_point free;
  std::unique_lock lock(mutex);
  const auto end = free = std::max(free, Clock::now()) + duration;
  lock.unlock();
  std::this_thread::sleep_until(end);
}

void echo(const Job& job) {
  const Tensor& picture = job.inputs[0];
  if (picture.shape == job.outputs[0].shape) convert(picture.with_layout(Layout::none), job.outputs[0]);
  const auto roi = job.region.value_or(dnn::Roi{});
  const std::array call{job.control.priority,
                        job.control.cores,
                        static_cast<int>(picture.shape[2]),
                        roi.left,
                        roi.top,
                        roi.right,
                        roi.bottom};
  std::memcpy(job.outputs[1].data, call.data(), sizeof call);
}

void replay(std::string_view bytes, const Job& job) {
  for (const Tensor& output : job.outputs)
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(output.data), output.strides[0]));
}

Model read_model(const Json& stated) {
  Model model{stated.at("name")};
  std::ranges::transform(stated.at("inputs"), std::back_inserter(model.inputs), read_port);
  std::ranges::transform(stated.at("outputs"), std::back_inserter(model.outputs), read_port);
  // The last of the `milliseconds` holds for all further jobs.
  model.run = std::make_shared<Model::Run>(
      [does = stated.at("does").get<std::string>(), delays = stated.value("milliseconds", std::vector{0}),
       recorded = stated.contains("file") ? read_file(stated["file"].get<std::string>(), INT32_MAX) : "",
       jobs = std::make_shared<std::atomic<size_t>>()](const Job& job) {
        occupy_core(std::chrono::milliseconds(delays[std::min((*jobs)++, delays.size() - 1)]));
        if (does == "pool") return run_pool(job.inputs[0], job.outputs);
        if (does == "echo") return echo(job);
        if (does == "replay") return replay(recorded, job);
        throw Error("the BPU has overheated");
      });

  return model;
}

}  // namespace

std::vector<Model> read_models(const fs::path& file) {
  std::vector<Model> models;
  std::ranges::transform(Json::parse(read_file(file, INT32_MAX)), std::back_inserter(models), read_model);
  return models;
}

const char* version() {
  const char* chosen = std::getenv("FOVEA_TEST_DNN_VERSION");
  return chosen != nullptr ? chosen : "1.23.10";
}

int patience(int allowed) {
  return environment("FOVEA_TEST_DNN_IMPATIENT").empty() ? allowed : allowed / 20;
}

}  // namespace fovea::horizon::stand_in
