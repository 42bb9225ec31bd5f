#include "framework/backends/sophgo/runtime.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "framework/backends/sophgo/quiet.hpp"
#include "framework/model/model_file.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::sophgo {
namespace {

// A .bmodel is a header, a FlatBuffer whose fourth field is the chip, and the weights.
std::string chip_of(const fs::path& bmodel) {
  const std::string bytes = read_file(bmodel, largest_model);
  const auto number = [&]<typename T>(T value, std::int64_t at) -> std::int64_t {
    if (at < 0 || at + 4 > std::ssize(bytes))
      throw ConfigError(Fault::invalid_model, "{} is truncated, or is no .bmodel", bmodel.string());
    std::memcpy(&value, &bytes[at], sizeof value);
    return value;
  };
  const auto word = [&](std::int64_t at) { return number(std::int32_t{}, at); };
  const auto follow = [&](std::int64_t at) { return at + word(at); };
  constexpr auto magic = static_cast<std::int32_t>(0xFF55AAEE);
  const auto table = follow(word(0) == magic ? word(4) : -1);
  const auto name = follow(table + number(std::uint16_t{}, table - word(table) + 10));
  const auto length = std::clamp<std::int64_t>(word(name), 0, 20);
  return safe_name(lower_case(bytes.substr(name + 4, length)));
}

fs::path folder_of(const void* symbol) {
  Dl_info library{};
  return symbol != nullptr && dladdr(symbol, &library) != 0 ? fs::absolute(library.dli_fname).parent_path()
                                                            : fs::path();
}

}  // namespace

Runtime::Runtime(const VendorLibrary::Source& source)
    : library(source), simulator(folder_of(library.find("cmodel_so_handle_"))) {
  // bmrt tells no version. This call came with the present size of a stage, without which the second is misread.
  if (library.find("bmrt_launch_tensor_multi_cores") == nullptr) {
    throw ConfigError(Fault::no_device,
                      "this libsophon is too old for Fovea; install a release from July 2024 or later");
  }
  silence_library_of(library.require("bm_dev_request"));
  silence_library_of(library.require("bmrt_create"));
}

// bmlib takes a simulator that is in the process already. Otherwise it looks for one, and exits if there is none.
void Runtime::prepare_simulator(const fs::path& bmodel) const {
  static std::mutex mutex;
  static std::string loaded;
  const auto wanted = chip_of(bmodel);
  const std::scoped_lock lock(mutex);
  if (loaded.empty()) {
    const VendorLibrary cmodel({nullptr,
                                {simulator / fmt::format("libcmodel_{}.so", wanted)},
                                "Fovea installs simulators of the BM1684X and the BM1688, with `fovea simulator`",
                                true});
    silence_library_of(cmodel.require("cmodel_init"));
    loaded = wanted;
  }
  if (loaded != wanted) {
    throw ConfigError(Fault::invalid_model, "{} is for the {}, and this process already simulates the {}",
                      bmodel.string(), wanted, loaded);
  }
}

void check(int status, const char* action) {
  if (status == 0) return;
  constexpr std::array causes{"",
                              "it is not ready",
                              "it failed",
                              "it did not answer in time",
                              "a parameter is wrong",
                              "its memory is used up",
                              "the data is wrong",
                              "it is busy",
                              "it lacks that feature"};
  constexpr int timed_out = 3;
  const auto complaint = take_complaint();
  throw Error(status == timed_out ? Fault::timeout : Fault::failed, "cannot {} the TPU: {} (bmlib {})", action,
              complaint.empty() ? causes.at(std::min<size_t>(status, causes.size() - 1)) : complaint, status);
}

Tpu::Tpu(const Runtime& library, int number) : runtime(library) {
  void* opened = nullptr;
  check(runtime.open(&opened, number), "open");
  handle = {opened, runtime.close};
  bm::Board board{};  // the simulator leaves it as it is
  check(runtime.board(opened, &board), "ask");
  shares_memory = board.is_soc == 1;
}

Memory::Memory(const Tpu& tpu, size_t bytes) : tpu_(tpu) {
  check(tpu.runtime.allocate(tpu.handle.get(), &block_, static_cast<unsigned>(bytes)), "get memory on");
  unsigned long long address = 0;
  if (!tpu.shares_memory || tpu.runtime.map(tpu.handle.get(), &block_, &address) != 0) {
    copy_.resize(bytes);
    return;
  }
  mapped_ = reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr): as bmlib gives it
  std::memset(mapped_, 0, bytes);
  tpu.runtime.flush(tpu.handle.get(), &block_);  // or the zeros might later land on top of an output
}

Memory::~Memory() {
  if (mapped_ != nullptr) tpu_.runtime.unmap(tpu_.handle.get(), mapped_, static_cast<int>(block_.size));
  tpu_.runtime.free(tpu_.handle.get(), block_);
}

void Memory::send(std::int64_t bytes) {
  void* handle = tpu_.handle.get();
  check(mapped_ != nullptr ? tpu_.runtime.flush(handle, &block_)
                           : tpu_.runtime.copy_in(handle, block_, copy_.data(), static_cast<unsigned>(bytes)),
        "write to");
}

void Memory::fetch(std::int64_t bytes) {
  if (bytes == 0) return;
  void* handle = tpu_.handle.get();
  check(mapped_ != nullptr ? tpu_.runtime.invalidate(handle, &block_)
                           : tpu_.runtime.copy_out(handle, copy_.data(), block_, static_cast<unsigned>(bytes)),
        "read from");
}

}  // namespace fovea::sophgo
