// Runs ONNX, OpenVINO IR and TFLite models with OpenVINO. On a CPU each run takes one thread.
#include <fmt/ranges.h>

#include <algorithm>
#include <openvino/core/preprocess/pre_post_process.hpp>
#include <openvino/core/version.hpp>
#include <openvino/op/result.hpp>

#include <future>
#include <openvino/op/constant.hpp>
#include <openvino/op/convert.hpp>
#include <openvino/op/fake_quantize.hpp>
#include "framework/backends/openvino/network.hpp"
#include "framework/backends/openvino/reader.hpp"
#include "framework/backends/openvino/rewrites.hpp"
#include "framework/model/graph_writer.hpp"
#include "framework/model/ports.hpp"
#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea::openvino {
namespace {

void cut_graph(ReadModel& read, const std::vector<Graph::Port>& cut) {
  ov::OutputVector outputs;
  for (const auto& port : cut) outputs.push_back(read.values.at(port.value));
  read.model = std::make_shared<ov::Model>(outputs, read.model->get_parameters());
}

std::vector<std::string> output_names(const ov::Model& model, const Plan& plan) {
  std::vector<std::string> names(model.get_output_size());
  for (size_t i = 0; i < names.size(); ++i) names[i] = plan.cut.empty() ? port_name(model.output(i)) : plan.cut[i].name;
  return names;
}

void name_outputs(ov::Model& model, const std::vector<std::string>& names) {
  for (size_t i = 0; i < names.size(); ++i) {
    model.get_results()[i]->get_input_tensor(0).set_names({});
    model.output(i).set_names({names[i]});
  }
}

// A graph that turns its bytes into floats for its first layer would do so in planes, and then reorder them slowly.
void take_floats_if_unrounded(ov::Model& model) {
  const auto picture = model.get_parameters()[0];
  const auto readers = picture->get_users();
  if (picture->get_element_type() != ov::element::u8 || readers.size() != 1) return;
  if (!ov::is_type<ov::op::v0::Convert>(readers[0]) || readers[0]->get_element_type() != ov::element::f32) return;
  const auto rounds = [](const auto& node) { return ov::is_type<ov::op::v0::FakeQuantize>(node); };
  if (std::ranges::any_of(readers[0]->get_users(), rounds)) return;
  picture->set_element_type(ov::element::f32);
  model.validate_nodes_and_infer_types();
}

// Gives the model a channels-last input and float32 outputs. Cut outputs get their names.
void adapt_ports(ReadModel& read, const Plan& plan) {
  if (plan.tune) take_floats_if_unrounded(*read.model);
  ov::preprocess::PrePostProcessor ports(read.model);
  ports.input(0).model().set_layout(read.channels_last ? "NHWC" : "NCHW");
  ports.input(0).tensor().set_layout("NHWC");
  for (size_t i = 0; i < read.model->inputs().size(); ++i) {
    const auto type = read.model->input(i).get_element_type();
    if (type.is_real() || to_type(type) == ElementType::other)
      ports.input(i).tensor().set_element_type(ov::element::f32);
  }
  auto names = output_names(*read.model, plan);
  for (size_t i = 0; i < read.model->get_output_size(); ++i) {
    const auto output = std::as_const(*read.model).output(i);
    if (output.get_element_type().is_real()) ports.output(i).tensor().set_element_type(ov::element::f32);
    if (plan.tune && !read.channels_last && output.get_partial_shape().rank() == 4) {
      ports.output(i).model().set_layout("NCHW");
      ports.output(i).tensor().set_layout("NHWC");
      names[i] += channels_last_mark;
    }
  }
  read.model = ports.build();
  name_outputs(*read.model, names);
}

// Fixes the sizes of the inputs. Types that Fovea lacks become float32.
std::shared_ptr<ov::Model> with_shapes(const std::shared_ptr<ov::Model>& model,
                                       const std::map<std::string, Shape>& shapes) {
  std::map<size_t, ov::PartialShape> fixed;
  for (size_t i = 0; i < model->inputs().size(); ++i) {
    const auto port = std::as_const(*model).input(i);
    const auto name = port_name(port);
    const Shape own = to_shape(port.get_partial_shape());
    const Shape shape = given_shape(name, own, shapes);
    if (shape != own) fixed[i] = shape;
  }
  if (!fixed.empty()) model->reshape(fixed);
  ov::preprocess::PrePostProcessor ports(model);
  const auto is_other = [](const auto& port) { return to_type(port.get_element_type()) == ElementType::other; };
  for (size_t i = 0; i < model->inputs().size(); ++i) {
    if (is_other(model->input(i))) ports.input(i).tensor().set_element_type(ov::element::f32);
  }
  for (size_t i = 0; i < model->outputs().size(); ++i) {
    if (is_other(model->output(i))) ports.output(i).tensor().set_element_type(ov::element::f32);
  }
  return ports.build();
}

size_t weight_bytes(const ov::Model& model) {
  size_t bytes = 0;
  for (const auto& node : model.get_ops()) {
    if (const auto* constant = ov::as_type<const ov::op::v0::Constant>(node.get())) bytes += constant->get_byte_size();
  }
  return bytes;
}

std::string unreadable(const fs::path& file) {
  return fmt::format("cannot read {} (if it is whole, export it again with standard operators, such as ONNX opset 17)",
                     file.string());
}

class OpenVinoFile final : public OpenFile, public GraphWriter {
 public:
  OpenVinoFile(ov::Core& core, const Backend& backend, fs::path file)
      : core_(core),
        device_(backend.device()),
        runs_(backend.cores() * backend.runs_per_core()),
        file_(std::move(file)) {}

  std::vector<std::string> networks() override {
    guarded<ConfigError>(Fault::invalid_model, unreadable(file_), [&] { read_as_is(core_, file_); });
    return {""};
  }

  Graph describe(const std::string& /*network*/, Size size) override {
    return guarded<ConfigError>(Fault::invalid_model, unreadable(file_),
                                [&] { return to_graph(read_model(core_, file_, size), file_); });
  }

  Outputs describe(const Plan& plan) override {
    return guarded(Fault::invalid_argument, "the graph does not take that size", [&] {
      const auto read = build(plan, plan.batch);
      Outputs outputs{.input = plan.input};
      for (size_t i = 0; i < read.model->get_output_size(); ++i) {
        const auto port = std::as_const(*read.model).output(i);
        const bool keeps_name = plan.cut.empty() || plan.cut[i].name.empty();
        outputs.tensors.push_back({keeps_name ? port_name(port) : plan.cut[i].name, to_type(port.get_element_type()),
                                   to_shape(port.get_partial_shape())});
      }
      return outputs;
    });
  }

  std::unique_ptr<Network> compile(const Plan& plan) override {
    const auto compiled = [&](const std::shared_ptr<ov::Model>& model, bool in_float32) {
      std::mutex cloning;
      return build_network(plan, weight_bytes(*model), [&](ov::AnyMap properties) {
        if (in_float32) properties.insert(ov::hint::inference_precision(ov::element::f32));
        std::unique_lock lock(cloning);
        const auto own = model->clone();
        lock.unlock();
        return core_.compile_model(own, device_, properties);
      });
    };
    if (plan.as_is) {
      return guarded<ConfigError>(Fault::invalid_model, unreadable(file_),
                                  [&] { return compiled(with_shapes(read_as_is(core_, file_), plan.shapes), false); });
    }
    return guarded(Fault::invalid_model,
                   fmt::format("cannot compile {} for {}x{}", file_.string(), plan.input.width, plan.input.height),
                   [&] {
                     auto read = build(plan, {1, plan.batch});
                     const bool joined = plan.tune && suits_fast_silu(*read.model, plan);
                     if (joined) use_fast_silu(*read.model);
                     adapt_ports(read, plan);
                     return compiled(read.model, joined);
                   });
  }

  [[nodiscard]] bool reads_again() const override { return true; }

  void write_graph(const Plan& plan, const fs::path& file) override {
    guarded(Fault::invalid_model, fmt::format("cannot write the graph of {}", file_.string()), [&] {
      const auto read = build(plan, {1, plan.batch});
      name_outputs(*read.model, output_names(*read.model, plan));
      ov::save_model(read.model, file.string(), false);
    });
  }

  std::unique_ptr<Network> load(std::istream& saved, const Plan& plan) override {
    return guarded(Fault::invalid_model, "cannot load a compiled model", [&] {
      std::string precision;
      const auto start = std::getline(saved, precision).tellg();
      ov::Tensor bytes(ov::element::u8, {static_cast<size_t>(saved.seekg(0, std::ios::end).tellg() - start)});
      saved.seekg(start).read(static_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.get_size()));
      return build_network(plan, bytes.get_size(), [&](ov::AnyMap properties) {
        if (precision == "f32") properties.insert(ov::hint::inference_precision(ov::element::f32));
        return core_.import_model(bytes, device_, properties);
      });
    });
  }

 private:
  [[nodiscard]] bool is_cpu() const { return device_ == "CPU"; }

  // Full precision leaves the rounding of a quantised graph to OpenVINO, so that the check of rewrites can compare it.
  [[nodiscard]] bool suits_fast_silu(const ov::Model& model, const Plan& plan) const {
    if (!is_cpu() || core_.get_property(device_, ov::device::architecture) != "intel64") return false;
    if (const auto quantisation = quantisation_of(model); quantisation != Quantisation::none)
      return quantisation == Quantisation::before_weights && !plan.full_precision;
    return plan.full_precision || core_.get_property(device_, ov::hint::inference_precision) == ov::element::f32;
  }

  ReadModel build(const Plan& plan, const ov::Dimension& batch) {
    auto read = read_model(core_, file_, plan.input);
    if (!plan.cut.empty()) cut_graph(read, plan.cut);
    if (plan.tune) fold_focus(*read.model);
    if (plan.tune && read.size != plan.input) resize_baked_maps(*read.model, read.size, plan.input);
    read.resize(plan.input, batch);
    return read;
  }

  // A model with several streams hands each run to a thread of its own, which the kernel often puts on a busy core
  // while the caller's goes idle. One with a single stream runs on the caller's thread, so if its weights are small
  // each core gets a copy.
  template <typename Make>
  [[nodiscard]] std::unique_ptr<Network> build_network(const Plan& plan, size_t weights, const Make& make) const {
    const int count = is_cpu() && weights * runs_ <= limits::copied_weight_bytes ? runs_ : 1;
    std::vector<std::future<ov::CompiledModel>> made(count);
    for (auto& copy : made) copy = std::async(std::launch::async, make, properties(plan, runs_ / count));
    std::vector<ov::CompiledModel> copies(count);
    std::ranges::transform(made, copies.begin(), [](auto& copy) { return copy.get(); });
    return make_network(std::move(copies), runs_, plan);
  }

  [[nodiscard]] ov::AnyMap properties(const Plan& plan, int streams) const {
    ov::AnyMap properties;
    if (is_cpu()) {
      // With one stream of one thread, OpenVINO drops the exception of a run that fails, and leaves the last outputs.
      // No stream is the same without that fault. The threads are not pinned: they share the cores with decoding.
      properties = {ov::num_streams(streams == 1 ? 0 : streams), ov::inference_num_threads(streams),
                    ov::hint::enable_cpu_pinning(false), ov::hint::enable_hyper_threading(true)};
    }
    if (plan.full_precision) properties.insert(ov::hint::execution_mode(ov::hint::ExecutionMode::ACCURACY));
    return properties;
  }

  ov::Core& core_;
  std::string device_;
  int runs_;  // at once
  fs::path file_;
};

class OpenVinoBackend final : public Backend {
 public:
  explicit OpenVinoBackend(const Device& device) : device_(device.name) {
    for (char& letter : device_) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));

    core_.set_property(ov::enable_mmap(false));  // or writing over a file of weights would change or crash its model
    core_.add_extension(fast_silu_extension());
    core_.add_extension(missing_operators());
    try {
      if (device.number) {  // the NPU's plugin crashes on a name that it lacks
        const auto names = core_.get_property(device_, ov::available_devices);
        OPENVINO_ASSERT(*device.number < std::ssize(names));
        device_ += '.' + names[*device.number];
      }
      identity_ = fmt::format("{} {} {}", ov::get_openvino_version().buildNumber,
                              core_.get_property(device_, ov::device::full_name),
                              core_.get_property(device_, ov::device::capabilities));
    } catch (const ov::Exception&) {
      throw ConfigError(Fault::no_device,
                        "there is no device '{}'; it needs such a device from Intel, its driver and OpenVINO's plugin "
                        "for it, and OpenVINO finds only {}",
                        device.number ? fmt::format("{}:{}", device.name, *device.number) : device.name,
                        fmt::join(core_.get_available_devices(), ", "));
    }
  }

  [[nodiscard]] std::string device() const override { return device_; }
  [[nodiscard]] std::string chip() const override {
    return std::string(trim(core_.get_property(device_, ov::device::full_name)));
  }
  [[nodiscard]] std::string library() const override {
    return fmt::format("OpenVINO {}", ov::get_openvino_version().buildNumber);
  }
  [[nodiscard]] std::string identity() const override { return identity_; }
  [[nodiscard]] int cores() const override { return device_ == "CPU" ? usable_cpus() : 1; }
  [[nodiscard]] int runs_per_core() const override { return device_ == "CPU" ? 1 : 2; }
  [[nodiscard]] bool saves() const override { return true; }

  std::unique_ptr<OpenFile> open(const fs::path& file) override {
    return std::make_unique<OpenVinoFile>(core_, *this, file);
  }

 private:
  ov::Core core_;
  std::string device_;
  std::string identity_;
};

}  // namespace
}  // namespace fovea::openvino

extern "C" fovea::Backend* fovea::fovea_create_backend(const Device& device) {
  return new openvino::OpenVinoBackend(device);
}
