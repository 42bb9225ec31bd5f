#include "framework/model/pass.hpp"

#include <algorithm>

namespace fovea {

Pass::Pass(std::shared_ptr<Model> model, const std::shared_ptr<const Pyramid>& pyramid, std::vector<Target> targets,
           std::function<void()> on_done)
    : model_(std::move(model)), frame_size_(pyramid ? pyramid->geometry().stored : Size()) {
  progress_->on_done = std::move(on_done);
  const auto count_down = [progress = progress_] {
    if (--progress->left > 0) return;
    progress->left.notify_all();
    if (progress->on_done) progress->on_done();
  };
  float covered = 0;
  for (const Target& target : targets)
    covered += target.source || !target.skipped.empty() ? 0 : target.view.shown().area();
  for (Target& target : targets) {
    if (target.skipped.empty()) {
      target.shares_frame = targets.size() > 1 && !target.source && covered > Box::of(frame_size_).area() / 2;
      auto source = target.source ? target.source : pyramid;
      jobs_.push_back(std::make_shared<Job>(model_, std::move(source), std::move(target), count_down));
    } else {
      skipped_.push_back(std::move(target));
    }
  }
  progress_->left = static_cast<int>(jobs_.size());
}

void Pass::submit(Scheduler::Lane& lane) const {
  if (!jobs_.empty()) lane.submit({jobs_.begin(), jobs_.end()});
}

bool Pass::withdraw(Scheduler::Lane& lane) const {
  return !jobs_.empty() && lane.withdraw(*jobs_[0], jobs_.size());
}

void Pass::wait() const {
  while (const int left = progress_->left) progress_->left.wait(left);
}

void Pass::check() const {
  for (const auto& job : jobs_) job->check();
}

Timing Pass::timing() const {
  Timing total;
  for (const auto& job : jobs_) total += job->timing();
  if (!jobs_.empty()) total.waiting = jobs_[0]->timing().waiting;
  return total;
}

Seconds Pass::latency() const {
  Seconds longest{};
  for (const auto& job : jobs_) longest = std::max(longest, job->latency());
  return longest;
}

}  // namespace fovea
