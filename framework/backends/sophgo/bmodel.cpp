#include "framework/backends/sophgo/bmodel.hpp"

#include <cstdlib>

#include "framework/backends/sophgo/quiet.hpp"
#include "framework/support/error.hpp"

namespace fovea::sophgo {

Bmodel::Bmodel(std::shared_ptr<Tpu> tpu, fs::path path)
    : tpu_(std::move(tpu)), path_(std::move(path)), file_(std::fopen(path_.c_str(), "rbe"), std::fclose) {
  if (!file_) throw ConfigError(Fault::cannot_open_file, "cannot read {}: {}", path_.string(), last_error());
  const std::scoped_lock lock(tpu_->mutex);
  ++tpu_->files_loaded;
  load();
}

Bmodel::~Bmodel() {
  const std::scoped_lock lock(tpu_->mutex);
  runtime_.reset();
}

void Bmodel::load() {
  const Runtime& library = tpu_->runtime;
  void* created = library.create(tpu_->handle.get());
  if (created == nullptr) throw Error("cannot start bmrt: {}", take_complaint());
  std::shared_ptr<void> runtime(created, library.destroy);
  if (!library.load(created, fmt::format("/proc/self/fd/{}", fileno(file_.get())).c_str())) {
    const auto complaint = take_complaint();
    throw ConfigError(Fault::invalid_model, "cannot load {}: {}", path_.string(),
                      complaint.empty() ? "it is truncated, or is no .bmodel for this chip" : complaint);
  }
  runtime_ = std::move(runtime);
  files_when_loaded_ = tpu_->files_loaded;
}

std::vector<std::string> Bmodel::names() {
  const std::scoped_lock lock(tpu_->mutex);
  const char** names = nullptr;
  tpu_->runtime.net_names(runtime_.get(), &names);
  const std::unique_ptr<const char*, void (*)(void*)> ours(names, std::free);
  return {names, names + tpu_->runtime.net_count(runtime_.get())};
}

void Bmodel::describe(const std::string& name, const std::function<void(const bm::Net&)>& read) {
  const std::scoped_lock lock(tpu_->mutex);
  const bm::Net* net = tpu_->runtime.net(runtime_.get(), name.c_str());
  if (net == nullptr) throw ConfigError("{} has no net {}", path_.string(), name);
  read(*net);
}

void Bmodel::run(const std::string& name, const std::vector<bm::Buffer>& inputs, std::vector<bm::Buffer>& outputs) {
  const std::scoped_lock lock(tpu_->mutex);
  if (files_when_loaded_ != tpu_->files_loaded) load();
  const auto launches = [&] {
    try {
      return tpu_->runtime.launch(runtime_.get(), name.c_str(), inputs.data(), static_cast<int>(inputs.size()),
                                  outputs.data(), static_cast<int>(outputs.size()), true, false);
    } catch (const std::runtime_error&) {  // its text says nothing; the complaint does
      return false;
    }
  };
  if (!launches()) throw Error("cannot run {} on the TPU: {}", name, take_complaint());
  check(tpu_->runtime.wait(tpu_->handle.get()), "finish a job on");
}

}  // namespace fovea::sophgo
