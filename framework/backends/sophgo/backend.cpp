// Runs .bmodel files on Sophgo's TPUs, or on Sophgo's simulator, through bmrt and bmlib.
#include <algorithm>
#include <cstdlib>
#include <list>

#include "framework/backends/sophgo/quiet.hpp"
#include "framework/backends/sophgo/runtime.hpp"
#include "framework/backends/sophgo/stages.hpp"
#include "framework/model/ports.hpp"
#include "framework/support/error.hpp"
#include "framework/support/system.hpp"

namespace fovea::sophgo {
namespace {

// A net of a loaded file, as a plan wants it.
struct Net {
  const Tpu& tpu;
  void* runtime;
  const bm::Net& info;
  bool as_is;
  std::vector<Launch> launches;  // for one picture, two, and so on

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
      input.data = input_memory_.emplace_back(net.tpu, net.info.input_bytes[i++]).data();
    for (int i = 0; i < net.info.output_count; ++i) output_memory_.emplace_back(net.tpu, net.info.output_bytes[i]);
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
      inputs.push_back(to_buffer(launch.inputs[i], net_.info.inputs.types[i], memory));
    }
    for (const Memory& memory : output_memory_) {
      const size_t i = outputs.size();
      outputs.push_back(to_buffer(launch.outputs[i], net_.info.outputs.types[i], memory));
    }
    start(inputs, outputs);
    check(net_.tpu.runtime.wait(net_.tpu.handle.get()), "finish a job on");  // it waits for this thread's job alone
    outputs_ = launch.outputs;
    for (size_t i = 0; Memory& memory : output_memory_) {
      Tensor& output = outputs_[i];
      const auto scales = output.quantisation;
      output = dense_tensor(output.name, output.type, to_shape(outputs[i++].shape), memory.data());
      output.quantisation = scales;
      memory.fetch(output.extent());
    }
    return outputs_ = net_.trimmed(std::move(outputs_), count);
  }

 private:
  void start(const std::vector<bm::Buffer>& inputs, std::vector<bm::Buffer>& outputs) const {
    try {
      if (net_.tpu.runtime.launch(net_.runtime, net_.info.name, inputs.data(), net_.info.input_count, outputs.data(),
                                  net_.info.output_count, true, false))
        return;
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): its text says nothing; the complaint does
    }
    throw Error("cannot run {} on the TPU: {}", net_.info.name, take_complaint());
  }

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
    if (!net_.info.is_dynamic) return outputs;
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

// Each file has a runtime of its own, since the names of nets must differ within one.
class TpuFile final : public OpenFile {
 public:
  TpuFile(const Runtime& library, int number, fs::path file) : file_(std::move(file)), tpu_(library, number) {
    void* created = library.create(tpu_.handle.get());
    if (created == nullptr) throw Error("cannot start bmrt: {}", take_complaint());
    runtime_ = {created, library.destroy};
    if (library.load(created, file_.c_str())) return;
    const auto complaint = take_complaint();
    throw ConfigError(Fault::invalid_model, "cannot load {}: {}", file_.string(),
                      complaint.empty() ? "it is truncated, or is no .bmodel for this chip" : complaint);
  }

  std::vector<std::string> networks() override {
    const char** names = nullptr;
    tpu_.runtime.net_names(runtime_.get(), &names);
    const std::unique_ptr<const char*, void (*)(void*)> ours(names, std::free);
    return {names, names + tpu_.runtime.net_count(runtime_.get())};
  }

  Graph describe(const std::string& network, Size /*size*/) override { return Stages(info(network)).describe(file_); }

  std::unique_ptr<Network> compile(const Plan& plan) override {
    Net net{tpu_, runtime_.get(), info(plan.network), plan.as_is};
    const Stages stages(net.info);
    for (int count = 1; count <= plan.batch; ++count) net.launches.push_back(stages.launch(plan, count));
    return std::make_unique<TpuNetwork>(std::move(net));
  }

 private:
  [[nodiscard]] const bm::Net& info(const std::string& name) const {
    if (const bm::Net* found = tpu_.runtime.net(runtime_.get(), name.c_str())) return *found;
    throw ConfigError("{} has no net {}", file_.string(), name);
  }

  fs::path file_;
  Tpu tpu_;
  std::shared_ptr<void> runtime_;
};

VendorLibrary::Source source_of(const Device& device) {
  const auto* remedy = "to try a .bmodel without a TPU, install Sophgo's simulator with `fovea simulator bm1684x`";
  if (device.name == "tpu-sim") return {nullptr, {vendor_dir() / "sophgo-sim" / "libbmrt.so.1.0"}, remedy};
  return {"FOVEA_LIBBMRT", {"libbmrt.so.1.0"}, fmt::format("the device tpu needs Sophgo's libsophon; {}", remedy)};
}

class TpuBackend final : public Backend {
 public:
  explicit TpuBackend(const Device& device) : number_(device.number.value_or(0)), runtime_(source_of(device)) {
    int count = 0;
    if (runtime_.device_count(&count) != 0) count = 0;
    if (number_ >= count) {
      throw ConfigError(Fault::no_device, "there is no device tpu:{}; Sophgo's driver finds {}, counted from 0",
                        number_, count);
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
    return std::make_unique<TpuFile>(runtime_, number_, file);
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
