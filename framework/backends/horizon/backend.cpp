// Runs .bin and .hbm files on the BPU of Horizon's X3 and X5, through libdnn. For `bpu-sim` that library is Fovea's
// own stand-in.
#include <algorithm>
#include <list>
#include <utility>

#include "framework/backends/horizon/frames.hpp"
#include "framework/backends/horizon/regions.hpp"
#include "framework/model/devices.hpp"
#include "framework/model/ports.hpp"
#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/system.hpp"

namespace fovea::horizon {
namespace {

// One of a pack's models, and all that its runs need.
struct Model {
  const Runtime& runtime;
  Frames& frames;
  std::chrono::milliseconds timeout;
  std::string name;
  void* handle = nullptr;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  bool resizes = false;  // its input comes through the resizer
};

std::vector<Tensor> tensors_of(const std::vector<Port>& ports) {
  std::vector<Tensor> tensors(ports.size());
  std::ranges::transform(ports, tensors.begin(), &Port::tensor);
  return tensors;
}

class BpuRequest final : public Request {
 public:
  BpuRequest(const Model& model, bool as_is)
      : model_(model),
        runtime_(model.runtime),
        inputs_(allocate(model.inputs, held_->inputs, input_buffers_)),
        outputs_(allocate(model.outputs, held_->outputs, output_buffers_)) {
    if (!as_is) inputs_ = picture_first(inputs_);
  }

  ~BpuRequest() override {
    if (task_ == nullptr) return;
    // Releasing a task does not stop the BPU from writing, so the memory of one that never ends is never freed.
    if (runtime_.wait(task_, static_cast<int>(model_.timeout.count())) == dnn::timeout) std::ignore = held_.release();
    runtime_.release(task_);
  }
  BpuRequest(const BpuRequest&) = delete;
  BpuRequest& operator=(const BpuRequest&) = delete;

  // They must hold the picture, so the CPU now samples one that was left to the BPU.
  const std::vector<Tensor>& inputs() override {
    if (const auto frame = std::exchange(frame_, nullptr)) {
      sample(yuv_image(frame->pixels), stretching(region_), {}, inputs_[0]);
    }
    return inputs_;
  }

  View set_picture(const Picture& picture, size_t input, int slot) override {
    frame_ = nullptr;
    const Size stored = picture.image.geometry.stored;
    std::optional<Rect> region;
    if (model_.resizes) {
      region = resizer_region(runtime_.chip, picture.view, stored);
    } else if (picture.frame && inputs_.size() == 1 && inputs_[0].is_yuv() && inputs_[0].shape[0] == 1) {
      region = offset_region(picture.view, stored);
    }
    if (!region) return Request::set_picture(picture, input, slot);
    frame_ = model_.frames.copy(picture, *region);
    region_ = {region->x - frame_->part.x, region->y - frame_->part.y, region->width, region->height};
    return stretching(*region);
  }

  const std::vector<Tensor>& run(int /*count*/, const Placement& placement) override {
    if (task_ != nullptr) await();  // one that timed out
    const int started = start(placement);
    if (started != 0) task_ = nullptr;
    check(started);
    check(await());
    for (Memory& memory : held_->outputs) memory.flush(dnn::Flush::invalidate);
    return outputs_;
  }

 private:
  // What the BPU may touch while a task exists.
  struct Held {
    std::list<Memory> inputs;
    std::list<Memory> outputs;
    std::shared_ptr<const Frame> frame;
  };

  std::vector<Tensor> allocate(const std::vector<Port>& ports, std::list<Memory>& memories,
                               std::vector<dnn::Buffer>& buffers) {
    auto tensors = tensors_of(ports);
    for (size_t i = 0; i < ports.size(); ++i) {
      const Memory& memory = memories.emplace_back(runtime_, ports[i].bytes);
      buffers.push_back({{memory.part(0, ports[i].bytes)}, ports[i].properties});
      tensors[i].data = memory.data();
    }
    return tensors;
  }

  [[nodiscard]] View stretching(const Rect& region) const {
    const auto [width, height] = picture_size(inputs_[0]);
    const Affine scale = Affine::scale(1.0 * region.width / width, 1.0 * region.height / height);
    return {{width, height}, {0, 0, width, height}, scale.then(Affine::shift(region.x, region.y))};
  }

  void check(int status) const {
    if (status != 0) runtime_.check(status, "run " + model_.name);
  }

  int start(const Placement& placement) {
    control_ = {.priority = placement.priority};
    for (const int core : placement.cores) control_.cores |= 1 << core;
    if (placement.cores.size() > 1) control_.cores = 0;  // a task names one core, or none
    held_->frame = frame_;
    given_ = input_buffers_;
    const Port& port = model_.inputs[0];
    if (!frame_) {
      for (Memory& memory : held_->inputs) memory.flush(dnn::Flush::clean);
    } else if (model_.resizes) {
      given_[0] = frame_->buffer(port, 0, 0, picture_size(frame_->pixels));
    } else {
      given_[0] = frame_->buffer(port, region_.x, region_.y, picture_size(port.tensor));
    }
    first_output_ = output_buffers_.data();
    if (!model_.resizes) return runtime_.infer(&task_, &first_output_, given_.data(), model_.handle, &control_);
    const Size whole = picture_size(port.tensor);
    const auto [x, y, width, height] = frame_ ? region_ : Rect{0, 0, whole.width, whole.height};
    roi_ = {x, y, x + width - 1, y + height - 1};
    return runtime_.infer_regions(&task_, &first_output_, given_.data(), &roi_, 1, model_.handle, &control_);
  }

  // Returns how the task ended. After a timeout it throws, and keeps the task.
  int await() {
    const int status = runtime_.wait(task_, static_cast<int>(model_.timeout.count()));
    if (status == dnn::timeout) check(status);
    runtime_.release(std::exchange(task_, nullptr));
    held_->frame = nullptr;
    return status;
  }

  const Model& model_;
  const Runtime& runtime_;
  std::unique_ptr<Held> held_ = std::make_unique<Held>();
  std::vector<dnn::Buffer> input_buffers_;
  std::vector<dnn::Buffer> output_buffers_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::shared_ptr<const Frame> frame_;  // if set, the picture is `region_` of this, and not in the inputs
  Rect region_;
  void* task_ = nullptr;  // the rest are its arguments, which the library may read until it ends
  std::vector<dnn::Buffer> given_;
  dnn::Buffer* first_output_ = nullptr;
  dnn::Roi roi_{};
  dnn::Control control_{};
};

class BpuNetwork final : public Network {
 public:
  BpuNetwork(Model model, bool as_is) : model_(std::move(model)), as_is_(as_is) {}

  std::unique_ptr<Request> create_request() override { return std::make_unique<BpuRequest>(model_, as_is_); }
  [[nodiscard]] std::vector<Tensor> outputs() const override { return tensors_of(model_.outputs); }

 private:
  Model model_;
  bool as_is_;
};

class BpuFile final : public OpenFile {
 public:
  BpuFile(const Runtime& runtime, std::chrono::milliseconds timeout, fs::path file)
      : runtime_(runtime), timeout_(timeout), file_(std::move(file)), frames_(runtime) {
    const char* path = file_.c_str();
    check(runtime_.open(&pack_, &path, 1));
  }
  ~BpuFile() override { runtime_.close(pack_); }
  BpuFile(const BpuFile&) = delete;
  BpuFile& operator=(const BpuFile&) = delete;

  std::vector<std::string> networks() override {
    const char** names = nullptr;
    int count = 0;
    check(runtime_.model_names(&names, &count, pack_));
    return {names, names + count};
  }

  Graph describe(const std::string& network, Size /*size*/) override {
    const Model model = read(network);
    Graph graph = graph_of_ports(file_, tensors_of(model.inputs), tensors_of(model.outputs));
    const auto picture =
        std::ranges::find(model.inputs, graph.input.name, [](const Port& port) { return port.tensor.name; });
    const dnn::Type type = picture->properties.type;
    if (type == dnn::Type::yuv444) {
      throw ConfigError("{} takes YUV 4:4:4; compile it with input_type_rt: nv12", file_.string());
    }
    if (type == dnn::Type::rgb || type == dnn::Type::bgr) graph.colours = type == dnn::Type::rgb ? "rgb" : "bgr";
    return graph;
  }

  std::unique_ptr<Network> compile(const Plan& plan) override {
    Model model = read(plan.network);
    for (const Port& port : model.inputs) given_shape(port.tensor.name, port.tensor.shape, plan.shapes);
    return std::make_unique<BpuNetwork>(std::move(model), plan.as_is);
  }

 private:
  void check(int status) const { runtime_.check(status, "load " + file_.string()); }

  template <typename Count, typename Name, typename Describe>
  std::vector<Port> read_ports(void* model, Count count_of, Name name_of, Describe properties_of) const {
    int count = 0;
    check(count_of(&count, model));
    std::vector<Port> ports;
    for (int i = 0; i < count; ++i) {
      const char* name = nullptr;
      dnn::Properties properties{};
      check(name_of(&name, model, i));
      check(properties_of(&properties, model, i));
      ports.emplace_back(name, properties);
    }
    return ports;
  }

  Model read(const std::string& name) {
    Model model{runtime_, frames_, timeout_, name};
    check(runtime_.model(&model.handle, pack_, name.c_str()));
    model.inputs = read_ports(model.handle, runtime_.input_count, runtime_.input_name, runtime_.input);
    model.outputs = read_ports(model.handle, runtime_.output_count, runtime_.output_name, runtime_.output);
    for (int i = 0; Port& port : model.inputs) {
      if (!port.tensor.is_yuv()) port.tensor.layout = likely_layout(port.tensor.shape);
      dnn::Source source{};
      check(runtime_.input_source(&source, model.handle, i++));
      if (source != dnn::Source::resizer) continue;
      model.resizes = true;
      if (model.inputs.size() == 1 && port.tensor.is_yuv() && port.tensor.shape[0] == 1) continue;
      throw ConfigError(
          "{} takes more or other than one NV12 picture through the resizer; compile it with "
          "input_source pyramid or ddr",
          name);
    }
    return model;
  }

  const Runtime& runtime_;
  std::chrono::milliseconds timeout_;
  fs::path file_;
  Frames frames_;
  void* pack_ = nullptr;
};

VendorLibrary::Source source_of(bool simulated) {
  if (!simulated) {
    return {"FOVEA_LIBDNN", {"libdnn.so"}, "the device bpu needs a Horizon board; without one, use the device bpu-sim"};
  }
  if (!fs::exists(vendor_dir() / "horizon-sim" / "hbdk-sim")) {
    throw ConfigError(Fault::no_device,
                      "the device bpu-sim needs Horizon's simulator; install it with `fovea simulator x5`");
  }
  return {nullptr, {find_module("dnn-sim")}, "install Fovea again"};
}

class BpuBackend final : public Backend {
 public:
  explicit BpuBackend(bool simulated) : simulated_(simulated), runtime_(source_of(simulated)) {}

  [[nodiscard]] std::string device() const override { return simulated_ ? "the BPU simulator" : "BPU"; }
  [[nodiscard]] std::string chip() const override {
    return simulated_ ? "Horizon's hbdk-sim" : (runtime_.chip == Chip::x3 ? "Horizon X3" : "Horizon X5 or Ultra");
  }
  [[nodiscard]] std::string library() const override {
    return fmt::format("{}libdnn {}", simulated_ ? "a stand-in for " : "", runtime_.version);
  }
  [[nodiscard]] int cores() const override { return !simulated_ && fs::exists("/sys/devices/system/bpu/bpu1") ? 2 : 1; }
  // Each run is one task, so they stay far below the 32 that a process may have.
  [[nodiscard]] int runs_per_core() const override { return simulated_ ? std::min(usable_cpus(), 8) : 2; }

  std::unique_ptr<OpenFile> open(const fs::path& file) override {
    return std::make_unique<BpuFile>(runtime_, simulated_ ? std::chrono::hours(1) : limits::npu_timeout, file);
  }

 private:
  bool simulated_;
  Runtime runtime_;
};

}  // namespace
}  // namespace fovea::horizon

extern "C" fovea::Backend* fovea::fovea_create_backend(const Device& device) {
  return new horizon::BpuBackend(device.name == "bpu-sim");
}
