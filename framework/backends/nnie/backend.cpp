// Runs .wk files on the NNIE of HiSilicon's camera chips, one segment after another.
#include <algorithm>
#include <deque>
#include <thread>

#include "framework/backends/nnie/runtime.hpp"
#include "framework/backends/nnie/wiring.hpp"
#include "framework/model/model_file.hpp"
#include "framework/model/ports.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/system.hpp"

namespace fovea::nnie {
namespace {

// A file that the library has read.
struct Loaded {
  Loaded(const Runtime& library, const fs::path& path, const std::string& bytes)
      : runtime(library), file(library, std::ssize(bytes)) {
    std::memcpy(file.data(), bytes.data(), bytes.size());
    file.flush();
    const mpi::Block block = file.block();
    if (const int status = runtime.load(&block, &model); status != 0) {
      throw ConfigError(
          Fault::invalid_model,
          "cannot load {}: it is damaged, or is not an instruction .wk for this chip (HiSilicon's error {:#X})",
          path.string(), static_cast<unsigned>(status));
    }
  }
  ~Loaded() { runtime.unload(&model); }
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;

  const Runtime& runtime;
  Memory file;  // the library goes on reading it
  mpi::Model model{};
};

// What all runs of a file share. The one core takes jobs in turn, so they can share the scratch memory too.
struct Shared {
  Shared(const Runtime& runtime, const fs::path& path)
      : loaded(runtime, path, read_file(path, largest_model)),
        wiring(loaded.model),
        scratch(runtime, loaded.model.scratch_size),
        task_sizes(wiring.segments.size()) {
    const bool has_regions = std::ranges::any_of(wiring.blobs, &Wiring::Blob::per_region);
    check(runtime.task_sizes(1, has_regions ? most_regions : 0, &loaded.model, task_sizes.data(),
                             loaded.model.segment_count),
          "size the NNIE's task buffers; compile a network with regions for at least 300");
  }

  Loaded loaded;
  Wiring wiring;
  Memory scratch;
  std::vector<std::uint32_t> task_sizes;
};

class NnieRequest final : public Request {
 public:
  NnieRequest(const Shared& shared, const Plan& plan) : shared_(shared), runtime_(shared.loaded.runtime), plan_(plan) {
    for (const auto& blob : shared.wiring.blobs) memory_->blobs.emplace_back(runtime_, blob.bytes);
    for (const auto size : shared.task_sizes) memory_->tasks.emplace_back(runtime_, size).announce_as_task();
    inputs_ = tensors(shared.wiring.segments[0].sources);
    if (!plan.as_is) inputs_ = picture_first(inputs_);
  }

  // Nothing stops a job, so the memory of one that never ends is never freed.
  ~NnieRequest() override {
    if (job_ && query(*job_) == mpi::query_timeout) std::ignore = memory_.release();
  }
  NnieRequest(const NnieRequest&) = delete;
  NnieRequest& operator=(const NnieRequest&) = delete;

  const std::vector<Tensor>& inputs() override { return inputs_; }

  const std::vector<Tensor>& run(int /*count*/, const Placement& /*placement*/) override {
    if (job_) await(*job_);  // one that timed out
    regions_ = most_regions;
    std::vector<size_t> made;
    for (std::uint32_t index = 0; const auto& segment : shared_.wiring.segments) {
      if (index > 0 && !segment.from_cpu.empty()) step(made, segment);
      if (regions_ == 0) break;
      forward(segment, index++);
      made.insert(made.end(), segment.destinations.begin(), segment.destinations.end());
    }
    return outputs_ = tensors(shared_.wiring.outputs);
  }

 private:
  struct Memories {
    std::deque<Memory> blobs;
    std::deque<Memory> tasks;  // one for each segment
  };

  [[nodiscard]] std::vector<Tensor> tensors(const std::vector<size_t>& places) const {
    auto chosen = shared_.wiring.tensors(places);
    for (size_t i = 0; i < places.size(); ++i) {
      chosen[i].data = memory_->blobs[places[i]].data();
      if (shared_.wiring.blobs[places[i]].per_region) chosen[i].shape[0] = regions_;
    }
    return chosen;
  }

  [[nodiscard]] std::vector<mpi::Blob> blobs(const std::vector<size_t>& places) const {
    std::vector<mpi::Blob> chosen;
    for (const size_t place : places) {
      mpi::Blob& blob = chosen.emplace_back(shared_.wiring.blobs[place].description);
      blob.address = memory_->blobs[place].block().address;
      blob.physical = memory_->blobs[place].block().physical;
    }
    return chosen;
  }

  void step(const std::vector<size_t>& made, const Wiring::Segment& next) {
    auto wanted = tensors(next.from_cpu);
    if (!plan_.step) throw ConfigError("the network needs {} from the CPU; load it with a `step`", shapes_text(wanted));
    const Tensor& picture = inputs_[0];
    plan_.step({tensors(made), picture.rank() > 2 ? picture_size(picture) : Size()}, wanted);
    if (next.regions)
      regions_ = static_cast<std::uint32_t>(std::clamp<std::int64_t>(wanted.back().shape.at(0), 0, most_regions));
  }

  void forward(const Wiring::Segment& segment, std::uint32_t index) {
    const auto flush = [&](const std::vector<size_t>& places) {
      for (const size_t place : places) memory_->blobs[place].flush();
    };
    flush(segment.from_cpu);
    flush(segment.destinations);
    memory_->tasks[index].flush();
    const auto sources = blobs(segment.sources);
    const auto destinations = blobs(segment.destinations);
    const mpi::Model& model = shared_.loaded.model;
    const mpi::Control control{model.segments.at(index).source_count,
                               model.segments.at(index).destination_count,
                               index,
                               0,
                               shared_.scratch.block(),
                               memory_->tasks[index].block()};
    int job = 0;
    int status = 0;
    if (segment.regions) {
      mpi::Blob list = blobs({*segment.regions})[0];
      list.sides.height = regions_;
      const mpi::RoiControl longer{control.source_count, control.destination_count, 1, index, 0, control.scratch,
                                   control.task};
      status = runtime_.forward_regions(&job, sources.data(), &list, &model, destinations.data(), &longer, 1);
    } else {
      status = runtime_.forward(&job, sources.data(), &model, destinations.data(), &control, 1);
    }
    check(status, "start a job on the NNIE");
    job_ = job;
    await(job);
    flush(segment.destinations);
  }

  // Even a blocking query may return early, and the manual then asks for this pause.
  [[nodiscard]] int query(int job) const {
    const auto deadline = Clock::now() + limits::npu_timeout;
    for (int finished = 0;; std::this_thread::sleep_for(std::chrono::microseconds(100))) {
      const int status = runtime_.query(0, job, &finished, 1);
      if (status != mpi::query_timeout || Clock::now() > deadline) return status;
    }
  }

  void await(int job) {
    const int status = query(job);
    if (status == mpi::query_timeout)
      throw Error(Fault::timeout, "the NNIE did not finish a job in {} s", limits::npu_timeout.count());
    job_.reset();
    check(status, "finish a job on the NNIE");
  }

  const Shared& shared_;
  const Runtime& runtime_;
  const Plan& plan_;
  std::unique_ptr<Memories> memory_ = std::make_unique<Memories>();
  std::uint32_t regions_ = most_regions;
  std::optional<int> job_;  // that has not ended
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

class NnieNetwork final : public Network {
 public:
  NnieNetwork(const Shared& shared, Plan plan) : shared_(shared), plan_(std::move(plan)) {}

  std::unique_ptr<Request> create_request() override { return std::make_unique<NnieRequest>(shared_, plan_); }

  [[nodiscard]] std::vector<Tensor> outputs() const override {
    const Wiring& wiring = shared_.wiring;
    auto outputs = wiring.tensors(wiring.outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!wiring.blobs[wiring.outputs[i]].per_region) continue;
      outputs[i].shape[0] = -1;
      outputs[i].strides.clear();
    }
    return outputs;
  }

 private:
  const Shared& shared_;
  Plan plan_;
};

class NnieFile final : public OpenFile {
 public:
  NnieFile(const Runtime& runtime, const fs::path& file) : file_(file), shared_(runtime, file) {}

  std::vector<std::string> networks() override { return {""}; }

  Graph describe(const std::string& /*network*/, Size /*size*/) override {
    Graph graph = graph_of_ports(file_, inputs(), shared_.wiring.tensors(shared_.wiring.outputs));
    // The compiler's RGB_order is the order inside the network. The planes that go in are always BGR.
    if (graph.colours.empty() && !graph.grey && graph.tensor(graph.input).type == ElementType::u8)
      graph.colours = "bgr";
    return graph;
  }

  std::unique_ptr<Network> compile(const Plan& plan) override {
    for (const Tensor& input : inputs()) given_shape(input.name, input.shape, plan.shapes);
    return std::make_unique<NnieNetwork>(shared_, plan);
  }

 private:
  [[nodiscard]] std::vector<Tensor> inputs() const {
    return shared_.wiring.tensors(shared_.wiring.segments.at(0).sources);
  }

  fs::path file_;
  Shared shared_;
};

class NnieBackend final : public Backend {
 public:
  // HI_MPI_SYS_Exit is never called, since it would also end the program's own use of the camera.
  NnieBackend() {
    if (const int status = runtime_.start(); status != 0) {
      throw ConfigError(Fault::no_device, "cannot start HiSilicon's MPI (error {:#X}); load its kernel modules",
                        static_cast<unsigned>(status));
    }
  }

  [[nodiscard]] std::string device() const override { return "NNIE"; }
  [[nodiscard]] std::string chip() const override { return "HiSilicon NNIE"; }
  [[nodiscard]] std::string library() const override { return "libnnie"; }

  std::unique_ptr<OpenFile> open(const fs::path& file) override { return std::make_unique<NnieFile>(runtime_, file); }

 private:
  Runtime runtime_;
};

}  // namespace
}  // namespace fovea::nnie

extern "C" fovea::Backend* fovea::fovea_create_backend(const Device& /*device*/) {
  return new nnie::NnieBackend();
}
