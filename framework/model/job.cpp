#include "framework/model/job.hpp"

#include "framework/model/feed.hpp"
#include "framework/support/error.hpp"

namespace fovea {

Job::Job(std::shared_ptr<Model> model, std::shared_ptr<const Pyramid> pyramid, Target target,
         std::function<void()> on_done)
    : model_(std::move(model)),
      pyramid_(std::move(pyramid)),
      target_(std::move(target)),
      engine_(model_->engine(target_.view.input)),
      on_done_(std::move(on_done)) {}

template <typename Action>
void Job::attempt(const Action& action) noexcept {
  try {
    action();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void Job::run(Others others, const Placement& placement) noexcept {
  const auto each = [&](const auto& action) {
    action(*this, 0);
    for (int slot = 1; const auto& other : others) action(static_cast<Job&>(*other), slot++);
  };
  const int count = static_cast<int>(others.size()) + 1;
  try {
    const auto request = engine_.borrow();
    each([&](Job& job, int slot) { job.attempt([&] { job.fill(*request, slot); }); });
    const auto sampled = Clock::now();
    const auto& outputs = request->run(count, placement);
    const auto now = Clock::now();
    each([&](Job& job, int /*slot*/) {
      job.keep_outputs(request, outputs);
      job.timing_.engine = Seconds(now - sampled) / count;
      job.latency_ = now - std::max(job.created_, engine_.ready_since());
    });
  } catch (...) {
    each([](Job& job, int /*slot*/) { job.failure_ = std::current_exception(); });
  }
  each([](Job& job, int /*slot*/) {
    if (job.on_done_) job.on_done_();
  });
}

void Job::fill(Request& request, int slot) {
  const auto started = Clock::now();
  const auto pyramid = std::move(pyramid_);
  slot_ = slot;
  View view = target_.view;
  if (target_.level != 0) view.to_frame = view.to_frame.then(pyramid->shape(target_.level).to_frame.inverse());
  const Affine fed = feed(pyramid->level(target_.level), view, model_->recipe(), request, slot,
                          target_.shares_frame ? pyramid : nullptr)
                         .to_frame;
  if (fed != view.to_frame) target_.view.to_frame = fed.then(pyramid->shape(target_.level).to_frame);
  timing_ = {.waiting = started - std::max(created_, engine_.ready_since()),
             .sampling = Clock::now() - started,
             .input = view.input,
             .views = 1};
}

void Job::keep_outputs(const std::shared_ptr<Request>& request, const std::vector<Tensor>& outputs) {
  outputs_ = {outputs, target_.view.input};
  if (!engine_.scarce()) request_ = request;
  for (Tensor& tensor : outputs_.tensors) {
    if (model_->batch() > 1) tensor = tensor.slot(slot_);
    if (!request_) tensor.data = copies_.emplace_back(tensor.data, tensor.data + tensor.extent()).data();
  }
}

void Job::check() const {
  if (failure_) std::rethrow_exception(failure_);
}

const Outputs& Job::outputs() const {
  check();
  return outputs_;
}

Tensor Job::input() const {
  check();
  if (!request_) throw Error("the job's input is gone, since too many jobs were holding theirs");
  return request_->inputs()[0].slot(slot_);
}

}  // namespace fovea
