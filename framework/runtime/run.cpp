#include "framework/runtime/run.hpp"

#include <condition_variable>
#include <mutex>

#include <utility>
#include "framework/model/engine.hpp"
#include "framework/support/limits.hpp"
#include "framework/tensor/convert.hpp"

namespace fovea {

// One start. It is done once it has ended or was cancelled, though the device may need longer to stop.
class Run::Attempt final : public Task {
 public:
  Attempt(std::string name, Request& request, std::vector<Tensor> lent, std::function<void()> on_done)
      : name_(std::move(name)), request_(request), lent_(std::move(lent)), on_done_(std::move(on_done)) {}

  [[nodiscard]] bool ready() const override { return true; }

  void run(Others /*others*/, const Placement& placement) noexcept override {
    std::unique_lock lock(mutex_);
    if (done_) return;
    running_ = true;
    lock.unlock();
    const std::vector<Tensor>* outputs = nullptr;
    std::exception_ptr failure;
    try {
      outputs = &request_.run_on(lent_, placement);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    running_ = false;
    settle(lock, outputs, failure);
  }

  void cancel() {
    std::unique_lock lock(mutex_);
    if (running_) request_.cancel();
    settle(lock, nullptr, std::make_exception_ptr(Error(Fault::cancelled, "the run of {} was cancelled", name_)));
  }

  [[nodiscard]] bool done() const {
    const std::scoped_lock lock(mutex_);
    return done_;
  }

  const std::vector<Tensor>& wait(std::optional<Seconds> timeout) {
    constexpr Seconds for_ever = std::chrono::years(100);
    std::unique_lock lock(mutex_);
    const Seconds patience = std::min(timeout.value_or(for_ever), for_ever);
    if (!settled_.wait_for(lock, patience, [&] { return done_; })) {
      throw Error(Fault::timeout, "{} was not done after {:g} s", name_, patience.count());
    }
    if (failure_) std::rethrow_exception(failure_);
    return *outputs_;
  }

 private:
  void settle(std::unique_lock<std::mutex>& lock, const std::vector<Tensor>* outputs,
              const std::exception_ptr& failure) {
    if (std::exchange(done_, true)) return;
    outputs_ = outputs;
    failure_ = failure;
    lock.unlock();
    settled_.notify_all();
    if (on_done_) on_done_();
  }

  std::string name_;
  Request& request_;
  std::vector<Tensor> lent_;
  std::function<void()> on_done_;
  mutable std::mutex mutex_;  // guards the rest
  std::condition_variable settled_;
  bool running_ = false;
  bool done_ = false;
  const std::vector<Tensor>* outputs_ = nullptr;
  std::exception_ptr failure_;
};

struct Run::State {
  std::shared_ptr<Request> request;
  std::mutex mutex;  // guards attempt, for `cancel` and `done`
  std::shared_ptr<Attempt> attempt;
  std::vector<Tensor> lent;               // by input, for the next start
  std::unique_ptr<Scheduler::Lane> lane;  // last, since it waits for the device
};

Run::Run(Net net) : net_(std::move(net)), state_(std::make_unique<State>()) {
  state_->request = net_.engine().borrow();
  if (net_.engine().lent() > limits::runs_per_model) {
    throw Error(Fault::too_many_runs, "{} has {} runs already; use one of them again", net_.name(),
                limits::runs_per_model);
  }
}

Run::~Run() {
  cancel();
}

std::shared_ptr<Run::Attempt> Run::attempt() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->attempt;
}

const std::vector<Tensor>& Run::inputs() const {
  finish_last();
  return state_->request->inputs();
}

void Run::finish_last() const {
  if (const auto last = attempt(); last && !last->done()) {
    throw ConfigError("a run of {} is under way; wait for it or cancel it first", net_.name());
  }
  state_->lane.reset();
}

const Tensor& Run::described(size_t input) const {
  if (input < net_.inputs().size()) return net_.inputs()[input];
  throw ConfigError("{} has no input {}; it has {}, counted from 0", net_.name(), input, net_.inputs().size());
}

void Run::set(size_t input, const Tensor& tensor, std::endian order) {
  std::ignore = described(input);
  convert(tensor, inputs()[input], order);
}

void Run::lend(size_t input, const Tensor& tensor) {
  std::ignore = described(input);
  finish_last();
  state_->lent.resize(net_.inputs().size());
  state_->lent[input] = tensor;
}

View Run::set(size_t input, const Image& image, const PictureOptions& options) {
  finish_last();
  const Tensor tensor = described(input).in_layout(Layout::nchw);
  if (!tensor.is_yuv() && (tensor.layout != Layout::nchw || (tensor.shape[1] != 3 && tensor.shape[1] != 1))) {
    throw ConfigError("the input {} is {}, not a picture with one or three channels", tensor.name,
                      shape_text(tensor.shape));
  }
  if (options.slot < 0 || options.slot >= tensor.shape[0]) {
    throw ConfigError("the input {} has no slot {}; it takes {}", tensor.name, options.slot, tensor.shape[0]);
  }
  if (!(options.zoom > 0 && options.zoom <= 1))
    throw ConfigError("the zoom {} is not above 0 and up to 1", options.zoom);
  const Box whole = Box::of(image.geometry.upright());
  const Box region = options.region.value_or(whole).intersection(whole);
  if (!region.has_area()) throw ConfigError("the region lies outside the {}x{} picture", whole.right, whole.bottom);
  const View view = fit_view(image.geometry, region, picture_size(tensor), options.fit, options.align, options.zoom);
  return state_->request->set_picture({image, view, options.pixels, options.frame}, input, options.slot);
}

std::shared_ptr<Run::Attempt> Run::begin(const Placement& placement, std::function<void()> on_done) {
  auto lent = std::exchange(state_->lent, {});
  finish_last();
  state_->lane = std::make_unique<Scheduler::Lane>(net_.scheduler(), placement);
  const std::scoped_lock lock(state_->mutex);
  return state_->attempt =
             std::make_shared<Attempt>(net_.name(), *state_->request, std::move(lent), std::move(on_done));
}

void Run::start(const Placement& placement, std::function<void()> on_done) {
  const auto next = begin(placement, std::move(on_done));
  state_->lane->submit({next});
}

void Run::start_here(const Placement& placement) {
  const auto next = begin(placement, {});
  state_->lane->run_or_submit(next);
}

bool Run::done() const {
  const auto last = attempt();
  return last && last->done();
}

const std::vector<Tensor>& Run::wait(std::optional<Seconds> timeout) {
  const auto last = attempt();
  if (!last) throw ConfigError("no run of {} was started", net_.name());
  const auto& outputs = last->wait(timeout);
  finish_last();  // leaves the group, and waits for `on_done`
  return outputs;
}

void Run::cancel() {
  if (const auto last = attempt()) last->cancel();
}

const std::vector<Tensor>& Run::run(const Placement& placement, std::optional<Seconds> timeout) {
  timeout ? start(placement) : start_here(placement);
  try {
    return wait(timeout);
  } catch (const Error&) {
    cancel();
    throw;
  }
}

}  // namespace fovea
