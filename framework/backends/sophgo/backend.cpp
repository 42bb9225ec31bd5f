// Runs .bmodel files on Sophgo's TPUs, or on Sophgo's simulator, through bmrt and bmlib.
#include <algorithm>

#include <list>

#include "framework/backends/sophgo/bmodel.hpp"
#include "framework/backends/sophgo/stages.hpp"
#include "framework/model/ports.hpp"
#include "framework/support/error.hpp"
#include "framework/support/shared.hpp"
#include "framework/support/system.hpp"

namespace fovea::sophgo {
namespace {

// A net of a loaded file, as a plan wants it.
struct Net {
  struct Port {
    bm::Type type;
    size_t bytes;
  };

  Bmodel& file;
  std::string name;
  bool as_is;
  std::vector<Launch> launches;  // for one picture, two, and so on
  bool dynamic = false;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  // A stage may hold more pictures than were asked for.
  [[nodiscard]] std::vector<Tensor> trimmed(std::vector<Tensor> tensors, int count) const {
    if (as_is) return tensors;
    const auto held = picture_first(launches.at(count - 1).inputs)[0].shape[0];
    for (Tensor& tensor : tensors) {
      if (tensor.rank() > 0 && tensor.shape[0] == held) tensor.shape[0] = count;
    }
    return tensors;
  }
};

bm::Buffer to_buffer(const Tensor& tensor, bm::Type type, const Memory& memory) {
  bm::Buffer buffer{type, {tensor.rank()}, memory.block()};
  std::ranges::copy(tensor.shape, buffer.shape.sides.begin());
  return buffer;
}

class TpuRequest final : public Request {
 public:
  explicit TpuRequest(const Net& net)
      : net_(net), inputs_(net.trimmed(net.launches.back().inputs, static_cast<int>(net.launches.size()))) {
    for (size_t i = 0; Tensor& input : inputs_)
      input.data = input_memory_.emplace_back(net.file.tpu(), net.inputs[i++].bytes).data();
    for (const auto& port : net.outputs) output_memory_.emplace_back(net.file.tpu(), port.bytes);
    if (!net.as_is) inputs_ = picture_first(inputs_);
  }

  const std::vector<Tensor>& inputs() override { return inputs_; }

  const std::vector<Tensor>& run(int count, const Placement& /*placement*/) override {
    const Launch& launch = net_.launches.at(count - 1);
    std::vector<bm::Buffer> inputs;
    std::vector<bm::Buffer> outputs;
    for (Memory& memory : input_memory_) {
      const size_t i = inputs.size();
      memory.send(launch.inputs[i].extent());
      inputs.push_back(to_buffer(launch.inputs[i], net_.inputs[i].type, memory));
    }
    for (const Memory& memory : output_memory_) {
      const size_t i = outputs.size();
      outputs.push_back(to_buffer(launch.outputs[i], net_.outputs[i].type, memory));
    }
    net_.file.run(net_.name, inputs, outputs);
    outputs_ = launch.outputs;
    for (size_t i = 0; Memory& memory : output_memory_) {
      Tensor& output = outputs_[i];
      reshape(output, to_shape(outputs[i++].shape));
      output.data = memory.data();
      memory.fetch(output.extent());
    }
    return outputs_ = net_.trimmed(std::move(outputs_), count);
  }

 private:
  const Net& net_;
  std::list<Memory> input_memory_;
  std::list<Memory> output_memory_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

class TpuNetwork final : public Network {
 public:
  explicit TpuNetwork(Net net) : net_(std::move(net)) {}

  std::unique_ptr<Request> create_request() override { return std::make_unique<TpuRequest>(net_); }

  [[nodiscard]] std::vector<Tensor> outputs() const override {
    const int count = static_cast<int>(net_.launches.size());
    auto outputs = net_.trimmed(net_.launches.back().outputs, count);
    if (!net_.dynamic) return outputs;
    for (Tensor& output : outputs) {
      std::ranges::fill(output.shape, -1);
      output.strides.clear();
      if (!net_.as_is && output.rank() > 0) output.shape[0] = count;
    }
    return outputs;
  }

 private:
  Net net_;
};

class TpuFile final : public OpenFile {
 public:
  TpuFile(std::shared_ptr<Tpu> tpu, fs::path file) : file_(std::move(tpu), std::move(file)) {}

  std::vector<std::string> networks() override { return file_.names(); }

  Graph describe(const std::string& network, Size /*size*/) override {
    Graph graph;
    file_.describe(network, [&](const bm::Net& stated) { graph = Stages(stated).describe(file_.path()); });
    return graph;
  }

  std::unique_ptr<Network> compile(const Plan& plan) override {
    Net net{file_, plan.network, plan.as_is};
    file_.describe(plan.network, [&](const bm::Net& stated) {
      const Stages stages(stated);
      for (int count = 1; count <= plan.batch; ++count) net.launches.push_back(stages.launch(plan, count));
      net.dynamic = stated.is_dynamic;
      for (int i = 0; i < stated.input_count; ++i)
        net.inputs.push_back({stated.inputs.types[i], stated.input_bytes[i]});
      for (int i = 0; i < stated.output_count; ++i)
        net.outputs.push_back({stated.outputs.types[i], stated.output_bytes[i]});
    });
    return std::make_unique<TpuNetwork>(std::move(net));
  }

 private:
  Bmodel file_;
};

fs::path own_simulator() {
  return vendor_dir() / "sophgo-sim";
}

std::string without_a_tpu() {
  return fs::exists(own_simulator()) ? "without a TPU, use the device tpu-sim"
                                     : "without a TPU, install Sophgo's simulator with `fovea simulator bm1684x`";
}

VendorLibrary::Source source_of(const Device& device) {
  if (device.name == "tpu-sim") return {nullptr, {own_simulator() / "libbmrt.so.1.0"}, without_a_tpu()};
  return {"FOVEA_LIBBMRT", {"libbmrt.so.1.0"}, "the device tpu needs Sophgo's libsophon; " + without_a_tpu()};
}

class TpuBackend final : public Backend {
 public:
  explicit TpuBackend(const Device& device) : number_(device.number.value_or(0)), runtime_(source_of(device)) {
    // The two builds of bmlib have one name, so the loader gives whichever came first.
    const bool borrowed =
        simulates() && environment("FOVEA_LIBBMRT").empty() && same_file(runtime_.simulator, own_simulator());
    if (device.name == "tpu" ? borrowed : !simulates()) {
      throw ConfigError(Fault::no_device,
                        "the devices tpu and tpu-sim cannot be in one process; give all models the same");
    }
    int count = 0;
    if (runtime_.device_count(&count) != 0) count = 0;
    if (number_ >= count) {
      throw ConfigError(Fault::no_device, "there is no device tpu:{}; Sophgo's driver finds {}, counted from 0; {}",
                        number_, count, without_a_tpu());
    }
    if (!simulates()) check(runtime_.chip(Tpu(runtime_, number_).handle.get(), &chip_), "ask");
  }

  [[nodiscard]] std::string device() const override {
    return simulates() ? "the TPU simulator" : fmt::format("TPU {}", number_);
  }
  [[nodiscard]] std::string chip() const override {
    static const std::map<unsigned, std::string> names{
        {0, "Sophgo's cmodel"}, {0x1684, "BM1684"}, {0x1686, "BM1684X"}, {0x1686a200, "BM1688"}};
    return names.contains(chip_) ? names.at(chip_) : fmt::format("Sophgo {:#x}", chip_);
  }
  [[nodiscard]] std::string library() const override { return "bmrt"; }

  std::unique_ptr<OpenFile> open(const fs::path& file) override {
    if (simulates()) runtime_.prepare_simulator(file);
    return std::make_unique<TpuFile>(shared_by<Tpu>(device(), runtime_, number_), file);
  }

 private:
  [[nodiscard]] bool simulates() const { return !runtime_.simulator.empty(); }

  int number_;
  Runtime runtime_;
  unsigned chip_ = 0;
};

}  // namespace
}  // namespace fovea::sophgo

extern "C" fovea::Backend* fovea::fovea_create_backend(const Device& device) {
  return new sophgo::TpuBackend(device);
}
