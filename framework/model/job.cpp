#include "framework/model/job.hpp"

#include <algorithm>

namespace fovea {

Job::Job(std::shared_ptr<Model> model, Image image, Subject subject, std::function<void()> on_done)
    : model_(std::move(model)),
      image_(std::move(image)),
      view_(model_->view(image_.geometry, subject)),
      engine_(model_->engine(view_.input)),
      on_done_(std::move(on_done)) {}

void Job::run() noexcept {
  try {
    request_ = engine_.borrow();
    const auto started = Clock::now();
    sample(image_, view_, model_->recipe().pixels, request_->input());
    image_.owner.reset();
    const auto sampled = Clock::now();
    outputs_ = {request_->run(), view_.input};
    timing_ = {.waiting = started - std::max(created_, engine_.ready_since()),
               .sampling = sampled - started,
               .engine = Clock::now() - sampled,
               .input = view_.input};
  } catch (...) {
    failure_ = std::current_exception();
  }
  done_ = true;
  if (on_done_) on_done_();
}

void Job::check() const {
  if (failure_) std::rethrow_exception(failure_);
}

const Outputs& Job::outputs() const {
  check();
  return outputs_;
}

}  // namespace fovea
