#include "framework/model/engine.hpp"
#include "framework/support/limits.hpp"

namespace fovea {

Engine::Engine(const ModelFile& file, Plan plan, Scheduler& scheduler)
    : pool_size_(limits::requests_per_core * scheduler.threads()),
      compiler_([this, &file, plan = std::move(plan), &scheduler] {
        try {
          network_ = file.network(plan);
        } catch (...) {
          failure_ = std::current_exception();
        }
        release_free_memory();
        ready_since_ = Clock::now();
        ready_ = true;
        ready_.notify_all();
        scheduler.wake();
      }) {}

Engine::~Engine() {
  compiler_.join();
}

Network& Engine::network() const {
  ready_.wait(false);
  if (failure_) std::rethrow_exception(failure_);
  return *network_;
}

std::shared_ptr<Request> Engine::borrow() {
  std::unique_ptr<Request> request;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    request = std::move(idle_.back());  // the one used last is the likeliest to be in a cache
    idle_.pop_back();
  }
  if (!request) request = network().create_request();
  ++lent_;
  return {request.release(), [this](Request* used) {
            std::unique_ptr<Request> owned(used);
            --lent_;
            if (std::uncaught_exceptions() > 0) return;  // after a failed run, the device may still be using it

            const std::scoped_lock lock(mutex_);
            if (idle_.size() < 2 * pool_size_) idle_.push_back(std::move(owned));
          }};
}

}  // namespace fovea
