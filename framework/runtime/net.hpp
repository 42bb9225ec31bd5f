// Models as their files have them: tensors in and tensors out, with no recipe and no decoder. They wait for the device
// with all other work. Errors are of the class Error, whose `fault` says what kind.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "framework/model/graph.hpp"
#include "framework/support/error.hpp"
#include "framework/support/files.hpp"

namespace fovea {

class Engine;
class Scheduler;

const char* version();

struct DeviceInfo {
  std::string name;
  std::string chip;
  std::string library;  // that drives it, with its version
  int cores = 0;
};

DeviceInfo describe_device(const std::string& device = "cpu");

struct LoadOptions {
  std::string device = "auto";
  // By name, for inputs whose size the file leaves open. A free first axis is 1 unless it is given here.
  std::map<std::string, Shape> shapes;
  bool full_precision = true;  // otherwise the device's default, such as bfloat16
  Step step;                   // for a network in segments
};

// A loaded model. Copies share it, and it is thread-safe.
class Net {
 public:
  // As its file calls it, or else the file's name without the ending.
  [[nodiscard]] const std::string& name() const;
  // These have no data. An output whose size is known only after a run has free sides and no strides.
  [[nodiscard]] const std::vector<Tensor>& inputs() const;
  [[nodiscard]] const std::vector<Tensor>& outputs() const;

 private:
  friend class Pack;
  friend class Run;
  struct Loaded;

  explicit Net(std::shared_ptr<Loaded> loaded) : loaded_(std::move(loaded)) {}
  [[nodiscard]] Engine& engine() const;
  [[nodiscard]] const std::shared_ptr<Scheduler>& scheduler() const;

  std::shared_ptr<Loaded> loaded_;
};

// The models of some files, in order. A file may hold several.
class Pack {
 public:
  // A path, or any name that `--model` takes.
  static Pack load(const std::string& file, const LoadOptions& options = {});
  static Pack load_all(const std::vector<std::string>& files, const LoadOptions& options = {});
  // The ending of `name` gives the format. The bytes are copied, and neither they nor the compiled model reach a disk.
  static Pack load_bytes(std::string_view bytes, const std::string& name, const LoadOptions& options = {});

  [[nodiscard]] const std::vector<Net>& nets() const { return nets_; }
  // The model of that name, or without a name the only one.
  [[nodiscard]] Net net(const std::string& name = {}) const;

 private:
  void add(const fs::path& file, const LoadOptions& options, bool cached);
  void check_shapes(const LoadOptions& options) const;

  std::vector<Net> nets_;
};

}  // namespace fovea
