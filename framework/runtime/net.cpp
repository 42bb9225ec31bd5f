#include "framework/runtime/net.hpp"

#include <algorithm>

#include "framework/model/archive.hpp"
#include "framework/model/devices.hpp"
#include "framework/model/engine.hpp"
#include "framework/model/ports.hpp"
#include "framework/model/store.hpp"
#include "framework/support/text.hpp"

namespace fovea {

struct Net::Loaded {
  Loaded(const ModelFile& whole, const std::string& network, const LoadOptions& options)
      : name(network.empty() ? whole.path().stem().string() : network),
        file(whole.with_network(network)),
        scheduler(Scheduler::of(file.backend())),
        engine(
            file,
            {.full_precision = options.full_precision, .as_is = true, .shapes = options.shapes, .step = options.step},
            *scheduler),
        inputs(without_data(engine.borrow()->inputs())),
        outputs(engine.network().outputs()) {}

  std::string name;
  ModelFile file;
  std::shared_ptr<Scheduler> scheduler;
  Engine engine;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

const char* version() {
  return FOVEA_VERSION;
}

DeviceInfo describe_device(const std::string& device) {
  const auto backend = find_backend(device);
  return {backend->device(), backend->chip(), backend->library(), backend->cores()};
}

const std::string& Net::name() const {
  return loaded_->name;
}

const std::vector<Tensor>& Net::inputs() const {
  return loaded_->inputs;
}

const std::vector<Tensor>& Net::outputs() const {
  return loaded_->outputs;
}

Engine& Net::engine() const {
  return loaded_->engine;
}

const std::shared_ptr<Scheduler>& Net::scheduler() const {
  return loaded_->scheduler;
}

Pack Pack::load(const std::string& file, const LoadOptions& options) {
  return load_all({file}, options);
}

Pack Pack::load_all(const std::vector<std::string>& files, const LoadOptions& options) {
  Pack pack;
  for (const auto& file : files) pack.add(locate_file(file).file, options, true);
  pack.check_shapes(options);
  return pack;
}

Pack Pack::load_bytes(std::string_view bytes, const std::string& name, const LoadOptions& options) {
  if (!fs::path(name).has_extension())
    throw ConfigError("'{}' needs an ending that gives its format, such as .onnx", name);
  Pack pack;
  MemoryFiles memory;
  pack.add(memory.add(name, bytes), options, false);
  pack.check_shapes(options);
  return pack;
}

void Pack::add(const fs::path& file, const LoadOptions& options, bool cached) {
  std::optional<MemoryFiles> unpacked;
  for (const auto& path : is_archive(file) ? unpack_models(file, unpacked.emplace()) : std::vector{file}) {
    const ModelFile whole(path, options.device, {}, cached ? ModelFile::Caching::on : ModelFile::Caching::off);
    for (const auto& network : whole.networks())
      nets_.push_back(Net(std::make_shared<Net::Loaded>(whole, network, options)));
  }
}

void Pack::check_shapes(const LoadOptions& options) const {
  std::vector<std::string> names;
  for (const Net& each : nets_) std::ranges::transform(each.inputs(), std::back_inserter(names), &Tensor::name);
  for (const auto& [name, shape] : options.shapes) {
    if (std::ranges::count(names, name) == 0)
      throw ConfigError("shapes: there is no input '{}'; {}", name, suggest(name, names));
  }
}

Net Pack::net(const std::string& name) const {
  std::vector<std::string> names;
  std::ranges::transform(nets_, std::back_inserter(names), &Net::name);
  if (name.empty()) {
    if (nets_.size() == 1) return nets_[0];
    throw ConfigError("the pack holds {} models; name one", nets_.size());
  }
  const auto count = std::ranges::count(names, name);
  if (count > 1) throw ConfigError("{} models are called '{}'; take one from nets()", count, name);
  if (count == 0) throw ConfigError("there is no model '{}'; {}", name, suggest(name, names));
  return *std::ranges::find(nets_, name, &Net::name);
}

}  // namespace fovea
