// Runs ONNX, OpenVINO IR and TFLite models with OpenVINO. On a CPU each run takes one thread.
#include <fmt/ranges.h>

#include <algorithm>
#include <openvino/core/preprocess/pre_post_process.hpp>
#include <openvino/core/version.hpp>
#include <openvino/op/result.hpp>

#include "framework/backends/openvino/reader.hpp"
#include "framework/backends/openvino/rewrites.hpp"
#include "framework/support/error.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea::openvino {
namespace {

// Marks an output that is stored channels last, as convolutions make it. The name survives saving.
constexpr std::string_view channels_last_mark = "#nhwc";

// OpenVINO's messages run over many lines, most of which say where in its source they passed.
std::string gist(const char* message) {
  auto lines = split(message, "\n");
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("Exception from") || line.starts_with("Check '") || line.starts_with("Summary") ||
           line.starts_with("FrontEnd API") || line.starts_with("To facilitate") || line.starts_with("http");
  });
  return fmt::format("{:.300}", fmt::to_string(fmt::join(lines, " ")));
}

// Turns OpenVINO's exceptions into one line that starts with `what`.
template <typename Failure = Error, typename Action>
auto guarded(const std::string& what, const Action& action) {
  try {
    return action();
  } catch (const ov::Exception& error) {
    throw Failure("{}: {}", what, gist(error.what()));
  }
}

Tensor to_tensor(std::string name, ov::Tensor tensor, bool channels_last) {
  const auto& shape = tensor.get_shape();
  const auto dense =
      dense_tensor(std::move(name), to_type(tensor.get_element_type()), {shape.begin(), shape.end()}, tensor.data());
  return channels_last ? dense.transposed({0, 3, 1, 2}) : dense;
}

class OpenVinoRequest final : public Request {
 public:
  explicit OpenVinoRequest(ov::CompiledModel& model)
      : request_(model.create_infer_request()), input_(to_tensor("input", request_.get_input_tensor(), true)) {
    for (const auto& port : model.outputs()) names_.push_back(port_name(port));
  }

  [[nodiscard]] const Tensor& input() const override { return input_; }

  const std::vector<Tensor>& run() override {
    guarded("the model failed", [&] { request_.infer(); });
    outputs_.clear();  // outputs of free size may move
    for (size_t i = 0; i < names_.size(); ++i) {
      const size_t mark = names_[i].find(channels_last_mark);
      outputs_.push_back(
          to_tensor(names_[i].substr(0, mark), request_.get_output_tensor(i), mark != std::string::npos));
    }
    return outputs_;
  }

 private:
  ov::InferRequest request_;
  Tensor input_;
  std::vector<std::string> names_;
  std::vector<Tensor> outputs_;
};

class OpenVinoNetwork final : public Network {
 public:
  explicit OpenVinoNetwork(const ov::CompiledModel& model) : model_(model) {}

  std::unique_ptr<Request> create_request() override { return std::make_unique<OpenVinoRequest>(model_); }
  void save(std::ostream& out) override { model_.export_model(out); }
  [[nodiscard]] std::string precision() const override {
    const auto type = model_.get_property(ov::hint::inference_precision);
    return type.is_dynamic() ? "as stored" : type.get_type_name();
  }

 private:
  ov::CompiledModel model_;
};

void cut_graph(ReadModel& read, const std::vector<Graph::Port>& cut) {
  ov::OutputVector outputs;
  for (const auto& port : cut) outputs.push_back(read.values.at(port.value));
  read.model = std::make_shared<ov::Model>(outputs, read.model->get_parameters());
}

// Gives the model a channels-last input and float32 outputs. Cut outputs get their names.
void adapt_ports(ReadModel& read, const Plan& plan) {
  ov::preprocess::PrePostProcessor ports(read.model);
  ports.input().model().set_layout(read.channels_last ? "NHWC" : "NCHW");
  ports.input().tensor().set_layout("NHWC");
  if (read.model->input().get_element_type().is_real()) ports.input().tensor().set_element_type(ov::element::f32);
  std::vector<std::string> names;
  for (size_t i = 0; i < read.model->get_output_size(); ++i) {
    const auto output = std::as_const(*read.model).output(i);
    if (output.get_element_type().is_real()) ports.output(i).tensor().set_element_type(ov::element::f32);
    names.push_back(plan.cut.empty() ? port_name(output) : plan.cut[i].name);
    if (plan.tune && !read.channels_last && output.get_partial_shape().rank() == 4) {
      ports.output(i).model().set_layout("NCHW");
      ports.output(i).tensor().set_layout("NHWC");
      names.back() += channels_last_mark;
    }
  }
  read.model = ports.build();
  for (size_t i = 0; i < names.size(); ++i) {
    read.model->get_results()[i]->get_input_tensor(0).set_names({});
    read.model->output(i).set_names({names[i]});
  }
}

class OpenVinoBackend final : public Backend {
 public:
  explicit OpenVinoBackend(std::string device) : device_(std::move(device)) {
    for (char& letter : device_) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    core_.add_extension(fast_silu_extension());
    core_.add_extension(missing_operators());
    try {
      identity_ = fmt::format("{} {} {}", ov::get_openvino_version().buildNumber,
                              core_.get_property(device_, ov::device::full_name),
                              core_.get_property(device_, ov::device::capabilities));
    } catch (const ov::Exception&) {
      throw ConfigError("there is no device '{}'; {}", lower_case(device_),
                        suggest(device_, core_.get_available_devices()));
    }
  }

  [[nodiscard]] std::string device() const override { return device_; }
  [[nodiscard]] std::string identity() const override { return identity_; }
  // Another device computes one job while the next is sampled.
  [[nodiscard]] int concurrency() const override { return is_cpu() ? usable_cpus() : 2; }

  Graph describe(const fs::path& file, Size size) override {
    return guarded<ConfigError>(
        fmt::format("cannot read {} (if it is whole, export it again with standard operators, such as ONNX opset 17)",
                    file.string()),
        [&] { return to_graph(read_model(core_, file, size), file); });
  }

  Outputs describe(const fs::path& file, const Plan& plan) override {
    return guarded("the graph does not take that size", [&] {
      const auto read = build(file, plan);
      Outputs outputs{.input = plan.input};
      for (size_t i = 0; i < read.model->get_output_size(); ++i) {
        const auto port = std::as_const(*read.model).output(i);
        outputs.tensors.push_back({plan.cut.empty() ? port_name(port) : plan.cut[i].name,
                                   to_type(port.get_element_type()), to_shape(port.get_partial_shape())});
      }
      return outputs;
    });
  }

  std::unique_ptr<Network> compile(const fs::path& file, const Plan& plan) override {
    return guarded(fmt::format("cannot compile {} for {}x{}", file.string(), plan.input.width, plan.input.height), [&] {
      auto read = build(file, plan);
      if (plan.tune && computes_float32_on_x86(plan)) use_fast_silu(*read.model);
      adapt_ports(read, plan);
      return std::make_unique<OpenVinoNetwork>(core_.compile_model(read.model, device_, properties(plan)));
    });
  }

  std::unique_ptr<Network> load(std::istream& saved, const Plan& plan) override {
    return guarded("cannot load a compiled model", [&] {
      return std::make_unique<OpenVinoNetwork>(core_.import_model(saved, device_, properties(plan)));
    });
  }

 private:
  [[nodiscard]] bool is_cpu() const { return device_ == "CPU"; }

  [[nodiscard]] bool computes_float32_on_x86(const Plan& plan) const {
    return is_cpu() && core_.get_property(device_, ov::device::architecture) == "intel64" &&
           (plan.full_precision || core_.get_property(device_, ov::hint::inference_precision) == ov::element::f32);
  }

  ReadModel build(const fs::path& file, const Plan& plan) {
    auto read = read_model(core_, file, plan.input);
    if (!plan.cut.empty()) cut_graph(read, plan.cut);
    if (plan.tune) fold_focus(*read.model);
    if (plan.tune && read.size != plan.input) resize_baked_maps(*read.model, read.size, plan.input);
    read.resize(plan.input);
    return read;
  }

  [[nodiscard]] ov::AnyMap properties(const Plan& plan) const {
    ov::AnyMap properties;
    if (is_cpu()) {
      // The threads are not pinned, because they share the cores with decoding.
      properties = {ov::num_streams(concurrency()), ov::inference_num_threads(concurrency()),
                    ov::hint::enable_cpu_pinning(false), ov::hint::enable_hyper_threading(true)};
    }
    if (plan.full_precision) properties.insert(ov::hint::execution_mode(ov::hint::ExecutionMode::ACCURACY));
    return properties;
  }

  ov::Core core_;
  std::string device_;
  std::string identity_;
};

}  // namespace
}  // namespace fovea::openvino

extern "C" fovea::Backend* fovea::fovea_create_backend(const std::string& device) {
  return new openvino::OpenVinoBackend(device);
}
