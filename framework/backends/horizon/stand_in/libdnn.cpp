// A stand-in for an X5's libdnn, of which there is none for x86. It refuses every call that breaks the documented
// contract, and hbDNNGetErrorDesc says why.
#include <algorithm>
#include <atomic>
#include <future>
#include <list>
#include <utility>

#include "framework/backends/horizon/stand_in/cached_memory.hpp"
#include "framework/backends/horizon/stand_in/models.hpp"

namespace fovea::horizon::stand_in {
namespace {

using namespace dnn;

struct Pack {
  std::vector<Model> models;
  std::vector<const char*> names;
};

struct Task {
  const Model* model;
  std::shared_future<void> done;
};

struct Refusal : Error {
  Refusal(int code, const std::string& why) : Error("{}", why), status(code) {}
  int status;
};

struct Library {
  CachedMemory memory;
  std::atomic<int> breaches = 0;
  std::mutex mutex;  // guards the rest
  std::list<Pack> packs;
  std::list<Task> tasks;
  std::vector<std::shared_future<void>> released;  // before they ended
};

Library& library() {
  static Library one;
  return one;
}

std::string& reason() {
  thread_local std::string text;
  return text;
}

template <typename Call>
int status_of(const Call& call) noexcept {
  try {
    call();
    return 0;
  } catch (const std::exception& error) {
    reason() = error.what();
    if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return refusal->status;
    ++library().breaches;
    return misuse;
  }
}

void require(bool kept, const char* rule) {
  if (!kept) throw Error("{}", rule);
}

template <typename T>
auto position(std::list<T>& all, void* handle) {
  const auto found = std::ranges::find_if(all, [&](const T& each) { return &each == handle; });
  require(found != all.end(), "the handle is not valid");
  return found;
}

Model& model_of(void* handle) {
  const std::scoped_lock lock(library().mutex);
  for (Pack& pack : library().packs) {
    for (Model& model : pack.models) {
      if (&model == handle) return model;
    }
  }
  throw Error("the model's handle is not valid");
}

CachedMemory::Addresses addresses(const Block& block) {
  return {block.physical, static_cast<std::byte*>(block.address)};
}

Sides to_sides(const Shape& shape) {
  Sides sides{.rank = static_cast<int>(shape.size())};
  std::ranges::copy(shape, sides.sides.begin());
  return sides;
}

Properties properties_of(Port& port) {
  const Tensor& tensor = port.tensor;
  if (tensor.is_yuv()) {
    const Sides sides = to_sides({1, 3, tensor.shape[1] / 3 * 2, tensor.shape[2]});
    return {sides,         sides, Order::nchw,
            Type::nv12,    {},    {},
            Scaling::none, 0,     static_cast<int>(tensor.shape[1] * tensor.shape[2])};
  }
  constexpr std::array types{Type::f32, Type::f16, Type::u8, Type::s8, Type::s16, Type::s32, Type::s64};
  auto& [scales, zeros, axis] = port.tensor.quantisation;
  Properties properties{.valid = to_sides(tensor.shape),
                        .aligned = to_sides(tensor.padded_shape()),
                        .order = Order::none,
                        .type = types.at(static_cast<size_t>(tensor.type)),
                        .axis = axis,
                        .bytes = static_cast<int>(tensor.shape[0] * tensor.strides[0])};
  std::ranges::copy(tensor.strides, properties.strides.begin());
  if (!port.shifts.empty()) {
    properties.scaling = Scaling::shift;
    properties.shifts = {static_cast<int>(port.shifts.size()), port.shifts.data()};
  } else if (!scales.empty()) {
    properties.scaling = Scaling::scale;
    properties.scales = {static_cast<int>(scales.size()), scales.data()};
  }
  return properties;
}

// A job, and the memory that it keeps in use.
struct Claim {
  Job job;
  std::vector<std::shared_ptr<std::byte>> memory;
  std::list<std::vector<std::byte>> pictures;

  Tensor tensor(Port& port, const Buffer& given, bool is_input) {
    const Properties own = properties_of(port);
    const Properties& stated = given.properties;
    require(
        stated.type == own.type && stated.valid.sides == own.valid.sides && stated.aligned.sides == own.aligned.sides,
        "a tensor's type or shape is not the model's");
    require(std::cmp_greater_equal(given.blocks[0].size, own.bytes),
            "a tensor's block is shorter than alignedByteSize");
    const auto at = addresses(given.blocks[0]);
    Tensor result = port.tensor;
    result.data = memory
                      .emplace_back(is_input ? library().memory.reach_clean(at, own.bytes)
                                             : library().memory.reach(at, own.bytes))
                      .get();
    return result;
  }

  Tensor picture(const Port& port, const Buffer& given) {
    const Properties& stated = given.properties;
    const std::int64_t height = stated.valid.sides[2];
    const std::int64_t width = stated.valid.sides[3];
    const std::int64_t pitch = stated.aligned.sides[3];
    const Shape shape{1, height / 2 * 3, width};
    require(stated.type == Type::nv12 || stated.type == Type::nv12_separate, "the input is not NV12");
    require(width > 0 && height > 0 && width % 2 == 0 && height % 2 == 0, "NV12 must have even sides");
    require(pitch >= width && pitch % pitch_step == 0, "the pitch of NV12 must be a multiple of 16");
    require(job.region ? width <= 4096 : shape == port.tensor.shape, "the picture's size does not suit the model");
    auto& packed = pictures.emplace_back(shape[1] * width);
    std::byte* out = packed.data();
    for (const int plane : {0, 1}) {
      const bool apart = stated.type == Type::nv12_separate;
      const Block& block = given.blocks.at(apart ? plane : 0);
      const std::int64_t offset = apart ? 0 : plane * height * pitch;
      const std::int64_t rows = height >> plane;
      const std::int64_t bytes = ((rows - 1) * pitch) + width;
      require(block.physical % pitch_step == 0, "a plane's address must be a multiple of 16");
      require(offset + bytes <= block.size, "a plane is longer than its block");
      const CachedMemory::Addresses at{block.physical + offset, addresses(block).cached + offset};
      const std::byte* rest = memory.emplace_back(library().memory.reach_clean(at, bytes)).get();
      for (std::int64_t row = 0; row < rows; ++row, out += width) std::memcpy(out, rest + (row * pitch), width);
    }
    if (job.region) {
      check_region(job.region->left, job.region->right, width, port.tensor.shape[2]);
      check_region(job.region->top, job.region->bottom, height, port.tensor.shape[1] / 3 * 2);
    }
    return dense_tensor(port.tensor.name, ElementType::u8, shape, packed.data()).with_layout(Layout::nv12);
  }

  static void check_region(std::int64_t first, std::int64_t last, std::int64_t side, std::int64_t wanted) {
    require(first >= 0 && last < side, "the region leaves the picture");
    require(last > first && last - first < 4096, "a region's side must be from 2 to 4096");
    require((((last - first) * 65536) + ((wanted - 1) / 2)) / (wanted - 1) <= 262143,
            "the resizer shrinks by less than 4");
  }
};

void start(void** task, Buffer** outputs, const Buffer* inputs, const Roi* region, void* handle,
           const Control* control) {
  Model& model = model_of(handle);
  require(task != nullptr && outputs != nullptr && *outputs != nullptr && inputs != nullptr && control != nullptr,
          "an argument is null");
  require(*task == nullptr && control->more == 0, "the task must be null on entry, and jobs are not chained");
  require(control->priority >= 0 && control->priority <= 255, "the priority is not from 0 to 255");
  require(control->cores == 0 || control->cores == 1, "this BPU has one core");
  auto claim = std::make_unique<Claim>(Job{.control = *control});
  if (region != nullptr) claim->job.region = *region;
  for (Port& port : model.inputs) {
    require((port.source == Source::resizer) == (region != nullptr), "just the resizer's models take hbDNNRoiInfer");
    claim->job.inputs.push_back(port.tensor.is_yuv() ? claim->picture(port, *inputs)
                                                     : claim->tensor(port, *inputs, true));
    ++inputs;
  }
  for (const Buffer* output = *outputs; Port& port : model.outputs)
    claim->job.outputs.push_back(claim->tensor(port, *output++, false));

  const std::scoped_lock lock(library().mutex);
  if (library().tasks.size() >= most_tasks) throw Refusal(too_many_tasks, "32 tasks exist already");
  auto run = [run = model.run, held = std::move(claim)]() mutable { (*run)(std::exchange(held, nullptr)->job); };
  *task = &library().tasks.emplace_back(Task{&model, std::async(std::launch::async, std::move(run))});
}

}  // namespace

int fovea_dnn_faults() {
  const std::scoped_lock lock(library().mutex);
  return library().breaches +
         static_cast<int>(library().memory.blocks() + library().packs.size() + library().tasks.size());
}

}  // namespace fovea::horizon::stand_in

namespace fovea::horizon::dnn {

using namespace stand_in;

const char* hbDNNGetVersion() {
  return version();
}

const char* hbDNNGetErrorDesc(int /*status*/) {
  return reason().c_str();
}

int hbDNNInitializeFromFiles(void** pack, const char** paths, int count) {
  return status_of([&] {
    Pack loaded;
    try {
      for (int i = 0; i < count; ++i) std::ranges::move(read_models(paths[i]), std::back_inserter(loaded.models));
    } catch (const std::exception& error) {
      throw Refusal(invalid_model, error.what());
    }
    for (const Model& model : loaded.models) loaded.names.push_back(model.name.c_str());
    const std::scoped_lock lock(library().mutex);
    *pack = &library().packs.emplace_back(std::move(loaded));
  });
}

int hbDNNRelease(void* pack) {
  return status_of([&] {
    const std::scoped_lock lock(library().mutex);
    const auto found = position(library().packs, pack);
    for (const Model& model : found->models)
      require(std::ranges::count(library().tasks, &model, &Task::model) == 0, "a model is running");
    library().packs.erase(found);
  });
}

int hbDNNGetModelNameList(const char*** names, int* count, void* pack) {
  return status_of([&] {
    const std::scoped_lock lock(library().mutex);
    auto& own = position(library().packs, pack)->names;
    *names = own.data();
    *count = static_cast<int>(own.size());
  });
}

int hbDNNGetModelHandle(void** model, void* pack, const char* name) {
  return status_of([&] {
    const std::scoped_lock lock(library().mutex);
    auto& models = position(library().packs, pack)->models;
    const auto found = std::ranges::find(models, name, &Model::name);
    require(found != models.end(), "the pack has no such model");
    *model = &*found;
  });
}

int hbDNNGetInputCount(int* count, void* model) {
  return status_of([&] { *count = static_cast<int>(model_of(model).inputs.size()); });
}

int hbDNNGetInputName(const char** name, void* model, int index) {
  return status_of([&] { *name = model_of(model).inputs.at(index).tensor.name.c_str(); });
}

int hbDNNGetInputSource(Source* source, void* model, int index) {
  return status_of([&] { *source = model_of(model).inputs.at(index).source; });
}

int hbDNNGetInputTensorProperties(Properties* properties, void* model, int index) {
  return status_of([&] { *properties = properties_of(model_of(model).inputs.at(index)); });
}

int hbDNNGetOutputCount(int* count, void* model) {
  return status_of([&] { *count = static_cast<int>(model_of(model).outputs.size()); });
}

int hbDNNGetOutputName(const char** name, void* model, int index) {
  return status_of([&] { *name = model_of(model).outputs.at(index).tensor.name.c_str(); });
}

int hbDNNGetOutputTensorProperties(Properties* properties, void* model, int index) {
  return status_of([&] { *properties = properties_of(model_of(model).outputs.at(index)); });
}

int hbDNNInfer(void** task, Buffer** outputs, const Buffer* inputs, void* model, Control* control) {
  return status_of([&] { start(task, outputs, inputs, nullptr, model, control); });
}

int hbDNNRoiInfer(void** task, Buffer** outputs, const Buffer* inputs, Roi* rois, int count, void* model,
                  Control* control) {
  return status_of([&] {
    require(rois != nullptr && count == 1, "this stand-in takes one region in a task");
    start(task, outputs, inputs, rois, model, control);
  });
}

int hbDNNWaitTaskDone(void* task, int milliseconds) {
  return status_of([&] {
    std::unique_lock lock(library().mutex);
    const auto done = position(library().tasks, task)->done;
    lock.unlock();
    if (milliseconds > 0 &&
        done.wait_for(std::chrono::milliseconds(patience(milliseconds))) != std::future_status::ready)
      throw Refusal(timeout, "the task did not end in time");
    try {
      done.get();
    } catch (const std::exception& error) {
      throw Refusal(task_failed, error.what());
    }
  });
}

int hbDNNReleaseTask(void* task) {
  return status_of([&] {
    const std::scoped_lock lock(library().mutex);
    const auto found = position(library().tasks, task);
    if (found->done.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      library().released.push_back(found->done);
    library().tasks.erase(found);
  });
}

int hbSysAllocCachedMem(Block* block, std::uint32_t size) {
  return status_of([&] {
    const auto [physical, cached] = library().memory.allocate(size);
    *block = {physical, cached, size};
  });
}

int hbSysFlushMem(Block* block, Flush flush) {
  return status_of([&] {
    require(flush == Flush::clean || flush == Flush::invalidate, "a flush cleans or invalidates");
    auto& memory = library().memory;
    flush == Flush::clean ? memory.clean(addresses(*block), block->size)
                          : memory.invalidate(addresses(*block), block->size);
  });
}

int hbSysFreeMem(Block* block) {
  return status_of([&] { library().memory.free(block->physical); });
}

}  // namespace fovea::horizon::dnn
