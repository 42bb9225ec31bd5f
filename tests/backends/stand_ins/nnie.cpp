// A stand-in for HiSilicon's MPI, which has no simulator. It refuses every call that breaks the documented contract.
// Its .wk files are JSON: a list of segments with their nodes. A segment pools, or else replays its destinations'
// recorded `values`: pairs of an index and a number, with `fill` elsewhere. It can save what it was given.
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "framework/backends/horizon/stand_in/cached_memory.hpp"
#include "framework/backends/nnie/mpi.hpp"
#include "framework/support/files.hpp"
#include "tests/backends/stand_ins/pool.hpp"

namespace fovea::nnie::mpi {
namespace {

using Json = nlohmann::json;

constexpr std::uint32_t task_size = 512;

struct Job {
  Json script;
  std::uint64_t task;
  std::vector<Tensor> sources;
  std::vector<Tensor> destinations;
  std::vector<std::uint64_t> written;
  std::vector<std::shared_ptr<std::byte>> memory;
  int queries = 0;
};

struct Library {
  std::mutex mutex;  // held in every call
  CachedMemory memory;
  bool started = false;
  int breaches = 0;
  std::map<const Model*, std::pair<Json, std::shared_ptr<std::byte>>> models;
  std::set<std::uint64_t> tasks;
  std::set<std::uint64_t> stale;  // blocks that the device wrote after their last flush
  std::map<int, Job> jobs;
  int next_job = 0;
};

Library& library() {
  static Library one;
  return one;
}

void require(bool kept, const char* rule) {
  if (!kept) throw Error("{}", rule);
}

template <typename Call>
int status_of(const Call& call) {
  const std::scoped_lock lock(library().mutex);
  try {
    require(library().started, "HI_MPI_SYS_Init comes first");
    return call();
  } catch (const std::exception& error) {
    fmt::print(stderr, "NNIE stand-in: {}\n", error.what());
    ++library().breaches;
    return illegal_parameter;
  }
}

CachedMemory::Addresses at(std::uint64_t physical, std::uint64_t address) {
  return {physical, reinterpret_cast<std::byte*>(address)};  // NOLINT(performance-no-int-to-ptr): as the library has it
}

std::uint16_t read_nodes(const Json& stated, std::array<Node, 16>& nodes) {
  for (size_t i = 0; i < stated.size(); ++i) {
    const auto sides = stated[i].at("whc").get<std::array<std::uint32_t, 3>>();
    nodes.at(i) = {stated[i].value("type", Type::s32), {sides[0], sides[1], sides[2]}};
    stated[i].at("name").get<std::string>().copy(nodes.at(i).name.data(), nodes.at(i).name.size());
  }
  return static_cast<std::uint16_t>(stated.size());
}

Tensor claim(Job& job, const Blob& blob, const Node& node, std::uint32_t count, bool is_source) {
  require(blob.type == node.type && blob.sides == node.sides && blob.count == count, "a blob is not like its node");
  const bool bytes = blob.type == Type::u8 || blob.type == Type::yvu420;
  const auto [width, height, channels] = blob.sides;
  const std::int64_t row = blob.pitch / (bytes ? 1 : 4);
  require(blob.pitch % 16 == 0 && blob.physical % 16 == 0 && std::cmp_greater_equal(row, width),
          "a blob is not aligned to 16 bytes");
  const Shape planes = blob.type == Type::yvu420 ? Shape{1, height / 2 * 3LL} : Shape{channels, height};
  Tensor tensor = padded_tensor("", bytes ? ElementType::u8 : ElementType::i32, {count, planes[0], planes[1], width},
                                {count, planes[0], planes[1], row}, nullptr);
  if (!bytes) tensor.quantisation = {{1.0F / 4096}};
  const auto place = at(blob.physical, blob.address);
  const auto size = static_cast<size_t>(count * tensor.strides[0]);
  // What the CPU has not looked at since the device wrote it cannot be dirty.
  auto& memory = library().memory;
  tensor.data = job.memory
                    .emplace_back(library().stale.contains(blob.physical) ? memory.reach(place, size)
                                                                          : memory.reach_clean(place, size))
                    .get();
  if (!is_source) job.written.push_back(blob.physical);
  return tensor;
}

int start(int* handle, const Blob* sources, const Blob* regions, const Model* model, const Blob* destinations,
          const Control& control) {
  require(library().models.contains(model) && control.segment < model->segment_count && control.core == 0,
          "no such model, segment or core");
  const Segment& segment = model->segments.at(control.segment);
  require(control.source_count == segment.source_count && control.destination_count == segment.destination_count,
          "the counts of blobs are not the segment's");
  require((segment.kind == Kind::roi) == (regions != nullptr), "just segments with regions take ForwardWithBbox");
  require(control.scratch.size >= model->scratch_size && control.task.size >= task_size, "a buffer is too short");
  for (const auto& [number, other] : library().jobs)
    require(other.task != control.task.physical, "two jobs share a task buffer");
  Job job{library().models.at(model).first.at(control.segment), control.task.physical};
  for (const Block& block : {model->base, control.scratch, control.task})
    job.memory.push_back(library().memory.reach_clean(at(block.physical, block.address), block.size));
  for (size_t i = 0; i < segment.source_count; ++i)
    job.sources.push_back(claim(job, sources[i], segment.sources.at(i), 1, true));
  if (regions != nullptr) {
    require(regions->pitch == 16 && regions->sides.height >= 1 && regions->sides.height <= 300,
            "the list of regions is malformed");
    job.sources.push_back(claim(job, *regions, {Type::s32, {4, regions->sides.height, 1}}, 1, true));
  }
  for (size_t i = 0; i < segment.destination_count; ++i)
    job.destinations.push_back(
        claim(job, destinations[i], segment.destinations.at(i), regions != nullptr ? 300 : 1, false));
  library().jobs.emplace(*handle = library().next_job++, std::move(job));
  return 0;
}

void finish(const Job& job) {
  library().stale.insert(job.written.begin(), job.written.end());
  if (job.script.contains("saves")) {
    Json given;
    for (const Tensor& source : job.sources) given.push_back(real_values(source));
    write_file(job.script["saves"].get<std::string>(), [&](std::ostream& file) { file << given; });
  }
  if (job.script.value("pools", false)) return run_pool(job.sources[0], job.destinations);
  for (size_t i = 0; const Tensor& destination : job.destinations) {
    const Json& recorded = job.script.at("destinations").at(i++);
    Tensor plain = dense_tensor("", ElementType::f32, destination.shape, nullptr);
    std::vector values(plain.extent() / sizeof(float), recorded.value("fill", 0.0F));
    for (const Json& pair : recorded.value("values", Json::array())) values.at(pair.at(0)) = pair.at(1);
    plain.data = reinterpret_cast<std::byte*>(values.data());
    convert(plain, destination);
  }
}

}  // namespace

// Blocks, models and jobs that were not given back, and calls that broke the contract.
extern "C" int fovea_nnie_faults() {
  return library().breaches +
         static_cast<int>(library().memory.blocks() + library().models.size() + library().jobs.size());
}

int HI_MPI_SYS_Init() {
  library().started = true;
  return 0;
}

int HI_MPI_SYS_MmzAlloc_Cached(std::uint64_t* physical, void** address, const char* /*name*/, const char* /*zone*/,
                               std::uint32_t size) {
  return status_of([&] {
    const auto block = library().memory.allocate(size);
    *physical = block.physical;
    *address = block.cached;
    return 0;
  });
}

int HI_MPI_SYS_MmzFree(std::uint64_t physical, void* /*address*/) {
  return status_of([&] {
    require(!library().tasks.contains(physical), "a task buffer is removed before it is freed");
    library().memory.free(physical);
    return 0;
  });
}

int HI_MPI_SYS_MmzFlushCache(std::uint64_t physical, void* address, std::uint32_t size) {
  return status_of([&] {
    const CachedMemory::Addresses place{physical, static_cast<std::byte*>(address)};
    library().stale.erase(physical) > 0 ? library().memory.invalidate(place, size)
                                        : library().memory.clean(place, size);
    return 0;
  });
}

int HI_MPI_SVP_NNIE_LoadModel(const Block* file, Model* model) {
  return status_of([&] {
    const auto bytes = library().memory.reach_clean(at(file->physical, file->address), file->size);
    const auto script =
        Json::parse(std::string_view(reinterpret_cast<const char*>(bytes.get()), file->size), nullptr, false);
    if (!script.is_array()) return illegal_parameter;
    *model = {.scratch_size = 4096, .base = *file};
    for (const Json& stated : script) {
      Segment& segment = model->segments.at(model->segment_count++);
      segment.kind = stated.value("kind", Kind::plain);
      segment.roi_pool_count = segment.kind == Kind::roi ? 1 : 0;
      segment.source_count = read_nodes(stated.at("sources"), segment.sources);
      segment.destination_count = read_nodes(stated.at("destinations"), segment.destinations);
    }
    library().models[model] = {script, bytes};
    return 0;
  });
}

int HI_MPI_SVP_NNIE_UnloadModel(Model* model) {
  return status_of([&] {
    require(library().models.erase(model) > 0, "no such model");
    return 0;
  });
}

int HI_MPI_SVP_NNIE_GetTskBufSize(std::uint32_t batch, std::uint32_t regions, const Model* model, std::uint32_t* sizes,
                                  std::uint32_t count) {
  return status_of([&] {
    require(batch >= 1 && batch <= 256 && regions <= 300 && count == model->segment_count, "a count is out of range");
    std::fill_n(sizes, count, task_size);
    return 0;
  });
}

int HI_MPI_SVP_NNIE_AddTskBuf(const Block* task) {
  return status_of([&] {
    if (library().tasks.size() == 32) return illegal_parameter;
    require(library().tasks.insert(task->physical).second, "a task buffer was added twice");
    return 0;
  });
}

int HI_MPI_SVP_NNIE_RemoveTskBuf(const Block* task) {
  return status_of([&] {
    require(library().tasks.erase(task->physical) > 0, "a task buffer was removed that was not added");
    return 0;
  });
}

int HI_MPI_SVP_NNIE_Forward(int* handle, const Blob* sources, const Model* model, const Blob* destinations,
                            const Control* control, int instant) {
  return status_of([&] {
    require(instant == 1, "only an instant job can be waited for");
    return start(handle, sources, nullptr, model, destinations, *control);
  });
}

int HI_MPI_SVP_NNIE_ForwardWithBbox(int* handle, const Blob* sources, const Blob* regions, const Model* model,
                                    const Blob* destinations, const RoiControl* control, int instant) {
  return status_of([&] {
    require(instant == 1 && control->list_count == 1, "only an instant job with one list can be waited for");
    return start(handle, sources, regions, model, destinations,
                 {control->source_count, control->destination_count, control->segment, control->core, control->scratch,
                  control->task});
  });
}

// The first query of each job times out, as a real one may.
int HI_MPI_SVP_NNIE_Query(int /*core*/, int handle, int* finished, int /*block*/) {
  return status_of([&] {
    *finished = library().jobs.at(handle).queries++;
    if (*finished == 0) return query_timeout;
    finish(library().jobs.extract(handle).mapped());
    return 0;
  });
}

}  // namespace fovea::nnie::mpi
