#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "framework/model/graph.hpp"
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
};

// The memory for one run, and the run itself. One thread uses it at a time.
class Request {
 public:
  virtual ~Request() = default;
  // Unless the plan is `as_is`, the first is the picture: [batch, 3, height, width], in any order in memory.
  [[nodiscard]] virtual const std::vector<Tensor>& inputs() const = 0;
  // Runs the first `count` pictures of the batch, and blocks until the outputs are ready. They stay valid until the
  // next run.
  virtual const std::vector<Tensor>& run(int count) = 0;
  // From any thread: makes a run that is under way throw soon, if the device can stop.
  virtual void cancel() = 0;
};

// A model compiled for a device. Its requests may run at the same time.
class Network {
 public:
  virtual ~Network() = default;
  virtual std::unique_ptr<Request> create_request() = 0;
  // Without data. Those whose size is known only after a run have free sides and no strides.
  [[nodiscard]] virtual std::vector<Tensor> outputs() const = 0;
  virtual void save(std::ostream& out) = 0;
  [[nodiscard]] virtual std::string precision() const = 0;
};

// A device and the library that drives it. All calls are thread-safe, and throw Error.
class Backend {
 public:
  virtual ~Backend() = default;
  // For people, such as "CPU".
  [[nodiscard]] virtual std::string device() const = 0;
  [[nodiscard]] virtual std::string chip() const = 0;
  // The library's name and version.
  [[nodiscard]] virtual std::string library() const = 0;
  // Changes whenever something saved earlier might no longer suit the library or the device.
  [[nodiscard]] virtual std::string identity() const = 0;
  // How many runs at once keep the device busy. Users know these as its cores.
  [[nodiscard]] virtual int concurrency() const = 0;

  // `size` is used only if the file leaves the size open.
  virtual Graph describe(const fs::path& file, Size size) = 0;
  // The outputs that `plan` would give, without compiling. Throws if the graph cannot take the plan's size.
  // A port of the cut that has no name gets the one that its tensor has in the file.
  virtual Outputs describe(const fs::path& file, const Plan& plan) = 0;
  virtual std::unique_ptr<Network> compile(const fs::path& file, const Plan& plan) = 0;
  // Reads what Network::save wrote.
  virtual std::unique_ptr<Network> load(std::istream& saved, const Plan& plan) = 0;
};

// The back end that runs `file` on `device`. Its module is opened on first use. The back end ends with its
// last user, so that its library's threads are gone before the process exits.
std::shared_ptr<Backend> find_backend(const fs::path& file, const std::string& device);

// The same for a device alone.
std::shared_ptr<Backend> find_backend(const std::string& device);

// Whether some back end reads files with this ending.
bool is_model(const fs::path& file);

// What a back end's module, libfovea-NAME.so, exports. The caller owns the result.
extern "C" Backend* fovea_create_backend(const std::string& device);

}  // namespace fovea
