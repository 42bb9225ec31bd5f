#pragma once

#include <atomic>
#include <functional>

#include "framework/model/view_plan.hpp"

namespace fovea {

// One run of a model on one view. It holds the pyramid until it has sampled it, and the outputs for as long as it
// lives.
class Job final : public Task {
 public:
  // `on_done` is called on the thread that ran the job, and must only signal.
  Job(std::shared_ptr<Model> model, std::shared_ptr<const Pyramid> pyramid, Target target,
      std::function<void()> on_done = {});

  [[nodiscard]] bool ready() const override { return engine_.ready(); }
  [[nodiscard]] Batching batching() const override { return {&engine_, static_cast<size_t>(model_->batch())}; }
  void run(Others others, const Placement& placement) noexcept override;

  [[nodiscard]] const std::shared_ptr<Model>& model() const { return model_; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const View& view() const { return target_.view; }

  // These are for a job that has run. If it failed, the first three throw why.
  void check() const;
  [[nodiscard]] const Outputs& outputs() const;
  // The picture as the model got it. Also throws if the job had to hand its memory back.
  [[nodiscard]] Tensor input() const;
  // Of a batch, it has an equal part of the engine's time.
  [[nodiscard]] const Timing& timing() const { return timing_; }
  // From when it could have started until its outputs were ready.
  [[nodiscard]] Seconds latency() const { return latency_; }

 private:
  // Keeps what `action` throws, for `check`.
  template <typename Action>
  void attempt(const Action& action) noexcept;
  void fill(Request& request, int slot);
  void keep_outputs(const std::shared_ptr<Request>& request, const std::vector<Tensor>& outputs);

  std::shared_ptr<Model> model_;
  std::shared_ptr<const Pyramid> pyramid_;
  Target target_;
  Engine& engine_;
  std::function<void()> on_done_;
  Clock::time_point created_ = Clock::now();
  std::shared_ptr<Request> request_;  // the outputs lie in this, or else in copies_
  std::vector<std::vector<std::byte>> copies_;
  int slot_ = 0;
  Outputs outputs_;
  Timing timing_;
  Seconds latency_{};
  std::exception_ptr failure_;
};

}  // namespace fovea
