#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include <optional>
#include "framework/image/sample.hpp"
#include "framework/model/graph.hpp"
#include "framework/model/placement.hpp"
#include "framework/support/files.hpp"

namespace fovea {

// How to build a model file for one input size.
struct Plan {
  Size input;
  std::vector<Graph::Port> cut;  // the values to give as outputs; empty for the model's own
  bool tune = false;             // the back end may replace parts of the graph with faster equivalents
  bool full_precision = true;    // otherwise the device's default, such as bfloat16
  int batch = 1;                 // the most pictures in a run
  // The file as it is, whatever it takes, and with `shapes` for the inputs whose size it leaves open. Of the other
  // members only `full_precision` then counts.
  bool as_is = false;
  std::map<std::string, Shape> shapes;
  std::string network;  // of a file that holds several
  Step step;
};

// A view of a frame, for an input.
struct Picture {
  const Image& image;
  View view;
  const PixelFormat& format;
  // Set if many runs look at this frame, and the same for all of them. A device may then keep one copy of it.
  std::shared_ptr<const void> frame;
};

// The memory for one run, and the run itself. One thread uses it at a time.
class Request {
 public:
  virtual ~Request() = default;
  // Unless the plan is `as_is`, the first is the picture: [batch, channels, height, width] in any order in memory, or
  // NV12 or NV21.
  virtual const std::vector<Tensor>& inputs() = 0;
  // Returns the view that the model gets. A hardware scaler may move its edges to whole pixels.
  virtual View set_picture(const Picture& picture, size_t input, int slot);
  // Runs the first `count` pictures of the batch, and blocks until the outputs are ready. They stay valid until the
  // next run. `placement` is for a device with priorities or cores of its own.
  virtual const std::vector<Tensor>& run(int count, const Placement& placement) = 0;
  // Runs once with the caller's tensors in place of those inputs for which `given` has data. A device that can read
  // them where they lie copies nothing.
  virtual const std::vector<Tensor>& run_on(const std::vector<Tensor>& given, const Placement& placement);
  // From any thread: makes a run that is under way throw soon, if the device can stop.
  virtual void cancel() {}
};

// A model compiled for a device. Its requests may run at the same time, and end before it does.
class Network {
 public:
  virtual ~Network() = default;
  virtual std::unique_ptr<Request> create_request() = 0;
  // Without data. Those whose size is known only after a run have free sides and no strides.
  [[nodiscard]] virtual std::vector<Tensor> outputs() const = 0;
  [[nodiscard]] virtual std::string precision() const { return "as compiled"; }
  // Only if its back end `saves`.
  virtual void save(std::ostream& /*out*/) {}
};

// A model file that a back end has opened. It outlives its networks. All calls are thread-safe, and throw Error.
class OpenFile {
 public:
  virtual ~OpenFile() = default;
  // The names of its models, or one empty name if the format has room for just one. Throws if it cannot be read.
  virtual std::vector<std::string> networks() = 0;
  // `size` is used only if the file leaves the size open.
  virtual Graph describe(const std::string& network, Size size) = 0;
  // The outputs that `plan` would give. Throws if the graph cannot take the plan's size.
  // A port of the cut that has no name gets the one that its tensor has in the file.
  virtual Outputs describe(const Plan& plan) { return {compile(plan)->outputs(), plan.input}; }
  virtual std::unique_ptr<Network> compile(const Plan& plan) = 0;
  // Whether `compile` reads the file anew.
  [[nodiscard]] virtual bool reads_again() const { return false; }
  // Reads what Network::save wrote.
  virtual std::unique_ptr<Network> load(std::istream& /*saved*/, const Plan& plan) { return compile(plan); }
};

// A device and the library that drives it. It outlives its files. All calls are thread-safe, and throw Error.
class Backend {
 public:
  virtual ~Backend() = default;
  // For people, such as "CPU".
  [[nodiscard]] virtual std::string device() const = 0;
  [[nodiscard]] virtual std::string chip() const = 0;
  // The library's name and version.
  [[nodiscard]] virtual std::string library() const = 0;
  // Changes whenever something saved earlier might no longer suit the library or the device.
  [[nodiscard]] virtual std::string identity() const { return device() + ' ' + library(); }
  [[nodiscard]] virtual int cores() const { return 1; }
  // An accelerator computes one job while the next is sampled.
  [[nodiscard]] virtual int runs_per_core() const { return 2; }
  // Whether compiling is slow enough for networks to be kept on disk.
  [[nodiscard]] virtual bool saves() const { return false; }

  virtual std::unique_ptr<OpenFile> open(const fs::path& file) = 0;
};

// What users write as `device`: a name in lower case, and which of several.
struct Device {
  std::string name;
  std::optional<int> number;
};

// What a back end's module, libfovea-NAME.so, exports. The caller owns the result. It throws ConfigError with the fault
// `no_device` if the device is not there.
extern "C" Backend* fovea_create_backend(const Device& device);

}  // namespace fovea
