#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>

#include "framework/model/model.hpp"

namespace fovea {

// One run of a model on one view. It holds the picture until it has sampled it, and the outputs for as long as it
// lives.
class Job final : public Task {
 public:
  // `on_done` is called on the thread that ran the job, and must only signal.
  Job(std::shared_ptr<Model> model, Image image, Subject subject, std::function<void()> on_done = {});

  [[nodiscard]] bool ready() const override { return engine_.ready(); }
  void run() noexcept override;

  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] const std::shared_ptr<Model>& model() const { return model_; }
  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] Size frame_size() const { return image_.geometry.stored; }

  // These are for a job that is done. If it failed, check() and outputs() throw why.
  void check() const;
  [[nodiscard]] const Outputs& outputs() const;
  [[nodiscard]] const Tensor& input() const { return request_->input(); }
  [[nodiscard]] const Timing& timing() const { return timing_; }

 private:
  std::shared_ptr<Model> model_;
  Image image_;
  View view_;
  Engine& engine_;
  std::function<void()> on_done_;
  Clock::time_point created_ = Clock::now();
  std::shared_ptr<Request> request_;
  Outputs outputs_;
  Timing timing_;
  std::exception_ptr failure_;
  std::atomic<bool> done_ = false;
};

}  // namespace fovea
