// Runs ONNX models with ONNX Runtime: on the CPU, where each run takes one thread, or on NVIDIA's GPUs.
#include <algorithm>

#include "framework/backends/onnxruntime/session.hpp"
#include "framework/model/ports.hpp"
#include "framework/model/vendor_library.hpp"
#include "framework/support/system.hpp"

namespace fovea::onnx {
namespace {

constexpr std::uint32_t oldest_api = 18;  // all calls that are used here are in version 1.18
constexpr int gpu_batch = 8;

// The axis of a picture's rows; its columns follow.
size_t row_axis(const Shape& shape) {
  const bool channels_first = shape.size() == 3 ? shape[0] == 3 : likely_layout(shape) == Layout::nchw;
  return shape.size() - (channels_first ? 2 : 3);
}

std::vector<Tensor> tensors_of(const std::vector<Input>& inputs) {
  std::vector<Tensor> tensors(inputs.size());
  std::ranges::transform(inputs, tensors.begin(),
                         [](const Input& input) { return Tensor{input.name, to_type(input.type), input.shape}; });
  return tensors;
}

size_t picture_of(const std::vector<Input>& inputs) {
  return std::ranges::find(inputs, picture_first(tensors_of(inputs))[0].name, &Input::name) - inputs.begin();
}

// Only a run shows the sides that the file leaves open. One that is then 0 depends on the picture.
std::vector<Tensor> outputs_of_a_run(Network& network, int count) {
  auto outputs = network.outputs();
  if (std::ranges::none_of(outputs, [](const Tensor& output) { return output.strides.empty(); })) return outputs;
  outputs = without_data(network.create_request()->run(count, {}));
  for (Tensor& output : outputs) std::ranges::replace(output.shape, 0, -1);
  return outputs;
}

class OrtFile final : public OpenFile {
 public:
  OrtFile(const Ort::Env& environment, Device device, fs::path file)
      : environment_(environment), device_(std::move(device)), file_(std::move(file)) {}

  std::vector<std::string> networks() override {
    guarded<ConfigError>(Fault::invalid_model, "cannot read " + file_.string(), [&] {
      open_session(environment_, read_file(file_, UINT32_MAX),
                   {.device = {"ort"}, .optimise = false, .folder = folder()});
    });
    return {""};
  }

  Graph describe(const std::string& /*network*/, Size size) override {
    const OnnxFile onnx(file_);
    const auto inputs = onnx.inputs();
    const Shape stated = inputs[picture_of(inputs)].shape;
    const auto side = [&](size_t offset, int otherwise) {
      const auto own = stated[row_axis(stated) + offset];
      return own > 0 ? static_cast<int>(own) : otherwise;
    };
    const Plan plan{.input = {side(1, size.width), side(0, size.height)}};
    const auto probe = session_plan(onnx, plan, true);
    Graph graph = graph_of_ports(file_, tensors_of(probe.inputs), describe(plan).tensors);
    graph.free_size = side(0, 0) == 0 || side(1, 0) == 0;
    if (stated.size() == 4 && stated[0] < 0) graph.batch = 0;
    if (device_.name != "ort") graph.usual_batch = gpu_batch;
    onnx.add_metadata(graph);
    try {
      const auto network = guarded(
          Fault::failed, "", [&] { return open_session(environment_, onnx.showing_shapes(probe.inputs), probe); });
      const auto request = network->create_request();
      std::map<std::string, Shape> shapes;
      for (const Tensor& shape : request->run(1, {})) {
        const auto* sides = reinterpret_cast<const std::int64_t*>(shape.data);
        shapes[shape.name.substr(0, shape.name.size() - OnnxFile::shape_mark.size())] = {sides, sides + shape.shape[0]};
      }
      onnx.add_operations(graph, shapes);
    } catch (const Error&) {
      graph.opaque = true;  // so its family may have to be named
    }
    return graph;
  }

  Outputs describe(const Plan& plan) override { return {outputs_of_a_run(*open(plan, true), plan.batch), plan.input}; }
  std::unique_ptr<Network> compile(const Plan& plan) override { return open(plan, false); }
  [[nodiscard]] bool reads_again() const override { return true; }

 private:
  // Empty for a model that was given as bytes.
  [[nodiscard]] fs::path folder() const {
    const bool in_memory = fs::is_symlink(file_) && fs::read_symlink(file_).string().starts_with("/proc/");
    return in_memory ? fs::path() : fs::absolute(file_).parent_path();
  }

  // A probe runs on the CPU, and is quick to start.
  [[nodiscard]] SessionPlan session_plan(const OnnxFile& onnx, const Plan& plan, bool probes) const {
    SessionPlan wanted{.device = probes ? Device{"ort"} : device_,
                       .inputs = onnx.inputs(),
                       .as_is = plan.as_is,
                       .full_precision = plan.full_precision,
                       .optimise = !probes,
                       .folder = folder()};
    const Input* picture = plan.as_is ? nullptr : &wanted.inputs[picture_of(wanted.inputs)];
    for (Input& input : wanted.inputs) {
      Shape& shape = input.shape;
      if (&input == picture) {
        const size_t rows = row_axis(shape);
        shape[rows] = plan.input.height;
        shape[rows + 1] = plan.input.width;
      }
      wanted.batched.push_back(plan.batch > 1 && !shape.empty() && shape[0] < 0);
      shape =
          plan.as_is ? given_shape(input.name, shape, plan.shapes) : following_picture(shape, plan.batch, plan.input);
    }
    for (const auto& port : plan.cut) wanted.output_names.push_back(port.name);
    return wanted;
  }

  [[nodiscard]] std::unique_ptr<Network> open(const Plan& plan, bool probes) const {
    const OnnxFile onnx(file_);
    auto wanted = session_plan(onnx, plan, probes);
    auto declared = wanted.inputs;
    for (size_t i = 0; i < declared.size(); ++i) {
      if (wanted.batched[i]) declared[i].shape[0] = -1;
    }
    auto outputs = onnx.outputs();
    if (!plan.cut.empty()) {
      const auto values = onnx.values();
      const size_t ports = declared.size() + outputs.size();  // the graph lists these first
      outputs.clear();
      for (const auto& port : plan.cut) outputs.push_back(values.at(port.value - ports));
    }
    return guarded<ConfigError>(Fault::invalid_model, "cannot prepare " + file_.string(), [&] {
      return open_session(environment_, onnx.between(declared, outputs), std::move(wanted));
    });
  }

  const Ort::Env& environment_;
  Device device_;
  fs::path file_;
};

std::string start_library() {
  const VendorLibrary library({"FOVEA_LIBONNXRUNTIME",
                               {"libonnxruntime.so.1"},
                               "install ONNX Runtime, or name its library in FOVEA_LIBONNXRUNTIME"});
  const OrtApiBase* base = reinterpret_cast<decltype(&OrtGetApiBase)>(library.require("OrtGetApiBase"))();
  const OrtApi* api = base->GetApi(oldest_api);
  if (api == nullptr)
    throw ConfigError(Fault::no_device, "ONNX Runtime {} is too old; install 1.18 or later", base->GetVersionString());
  Ort::InitApi(api);
  return base->GetVersionString();
}

class OrtBackend final : public Backend {
 public:
  explicit OrtBackend(Device device)
      : device_(std::move(device)), version_(start_library()), environment_(ORT_LOGGING_LEVEL_FATAL, "fovea") {
    environment_.DisableTelemetryEvents();
    if (is_cpu()) return;
    const auto missing = fmt::format(
        "there is no device {}:{}; it needs an NVIDIA GPU, its driver, and a build of ONNX Runtime "
        "for it, named in FOVEA_LIBONNXRUNTIME",
        device_.name, device_.number.value_or(0));
    guarded<ConfigError>(Fault::no_device, missing, [&] { open_session(environment_, smallest_model(), {device_}); });
  }

  [[nodiscard]] std::string device() const override {
    if (is_cpu()) return "ONNX Runtime's CPU";
    return fmt::format("{} {}", device_.name == "cuda" ? "CUDA" : "TensorRT", device_.number.value_or(0));
  }
  [[nodiscard]] std::string chip() const override { return is_cpu() ? "CPU" : "NVIDIA GPU"; }
  [[nodiscard]] std::string library() const override { return "ONNX Runtime " + version_; }
  [[nodiscard]] int cores() const override { return is_cpu() ? usable_cpus() : 1; }
  // A GPU finishes a batch in less time than the CPU takes to sample one.
  [[nodiscard]] int runs_per_core() const override { return is_cpu() ? 1 : std::clamp(usable_cpus() / 2, 2, 8); }

  std::unique_ptr<OpenFile> open(const fs::path& file) override {
    return std::make_unique<OrtFile>(environment_, device_, file);
  }

 private:
  [[nodiscard]] bool is_cpu() const { return device_.name == "ort"; }

  Device device_;
  std::string version_;
  Ort::Env environment_;
};

}  // namespace
}  // namespace fovea::onnx

extern "C" fovea::Backend* fovea::fovea_create_backend(const Device& device) {
  return new onnx::OrtBackend(device);
}
