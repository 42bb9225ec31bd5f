#pragma once

#include <bit>
#include <functional>
#include <optional>

#include "framework/image/sample.hpp"
#include "framework/model/placement.hpp"
#include "framework/runtime/net.hpp"
#include "framework/support/system.hpp"

namespace fovea {

// How a picture becomes an input.
struct PictureOptions {
  PixelFormat pixels;
  Fit fit = Fit::stretch;
  Align align = Align::center;
  double zoom = 1;            // with Fit::crop, the share of the short side that is shown
  std::optional<Box> region;  // in pixels of the upright picture; all of it if not set
  int slot = 0;               // in an input that takes a batch
  // Give the same one for many regions of one picture, and another when its pixels change. A BPU then copies it once.
  std::shared_ptr<const void> frame;
};

// The memory for a model's inputs and outputs, and one run after another in it. For several at once, make several.
// One thread uses it at a time, but any may call `cancel` and `done`. While a run is under way, all that would change
// the inputs throws.
class Run {
 public:
  // Throws `too_many_runs` beyond limits::runs_per_model. The inputs hold anything until they are set.
  explicit Run(Net net);
  // Cancels, and waits until the device has let go of the memory.
  ~Run();
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  // The device's own memory, for data that is already laid out. It keeps its content from run to run. Ask
  // for it again after setting a picture.
  [[nodiscard]] const std::vector<Tensor>& inputs() const;
  // Converts a tensor of real numbers to the input's type, scale, padding and layout.
  void set(size_t input, const Tensor& tensor, std::endian order = std::endian::native);
  // The same for the next run only, and without a copy if the device can read it where it lies. It must last until
  // `wait` has returned the outputs, or the run is destroyed.
  void lend(size_t input, const Tensor& tensor);
  // Samples a picture. The view that is returned maps the input's pixels back to it.
  View set(size_t input, const Image& image, const PictureOptions& options = {});

  // Returns at once. `on_done` is called on another thread, or on the one that cancels, and must only signal.
  void start(const Placement& placement = {}, std::function<void()> on_done = {});
  // The same, but if the device is free the run takes this thread, and is done on return.
  void start_here(const Placement& placement = {});
  [[nodiscard]] bool done() const;
  // The outputs, where the device wrote them; valid until the next start. Throws why the run failed, `cancelled`, or
  // `timeout`, after which the run goes on and may be waited for again.
  const std::vector<Tensor>& wait(std::optional<Seconds> timeout = std::nullopt);
  // A run that is waiting never starts, and one under way is stopped if the device can do that.
  void cancel();

  // Starts and waits. After a timeout the run is cancelled.
  const std::vector<Tensor>& run(const Placement& placement = {}, std::optional<Seconds> timeout = std::nullopt);

 private:
  class Attempt;
  struct State;

  [[nodiscard]] const Tensor& described(size_t input) const;
  [[nodiscard]] std::shared_ptr<Attempt> attempt() const;
  std::shared_ptr<Attempt> begin(const Placement& placement, std::function<void()> on_done);
  // Throws if a run is under way, and waits for the device if one was cancelled.
  void finish_last() const;

  Net net_;
  std::unique_ptr<State> state_;
};

}  // namespace fovea
