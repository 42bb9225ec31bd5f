#pragma once

#include "framework/model/job.hpp"

namespace fovea {

// All the jobs of one model on one frame. There may be none.
class Pass {
 public:
  // `on_done` is called after the last job, on the thread that ran it, and must only signal.
  // The pyramid may be null if all targets have a source.
  Pass(std::shared_ptr<Model> model, const std::shared_ptr<const Pyramid>& pyramid, std::vector<Target> targets,
       std::function<void()> on_done = {});

  void submit(Scheduler::Lane& lane) const;
  // Takes all the jobs back unless one has started, and says whether it did.
  bool withdraw(Scheduler::Lane& lane) const;

  [[nodiscard]] bool done() const { return progress_->left == 0; }
  void wait() const;

  [[nodiscard]] const std::shared_ptr<Model>& model() const { return model_; }
  [[nodiscard]] Size frame_size() const { return frame_size_; }
  [[nodiscard]] const std::vector<std::shared_ptr<Job>>& jobs() const { return jobs_; }
  [[nodiscard]] const std::vector<Target>& skipped() const { return skipped_; }

  // These are for a pass that is done. The first throws why a job failed.
  void check() const;
  // The jobs' times together, but for the waiting, which is the first one's.
  [[nodiscard]] Timing timing() const;
  [[nodiscard]] Seconds latency() const;

 private:
  // Jobs that are running outlive a pass that is abandoned.
  struct Progress {
    std::atomic<int> left = 0;
    std::function<void()> on_done;
  };

  std::shared_ptr<Model> model_;
  Size frame_size_;
  std::shared_ptr<Progress> progress_ = std::make_shared<Progress>();
  std::vector<std::shared_ptr<Job>> jobs_;
  std::vector<Target> skipped_;
};

}  // namespace fovea
