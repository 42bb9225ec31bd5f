#include "framework/backends/openvino/runners.hpp"

#include <algorithm>

namespace fovea::openvino {

Runners::Runners(std::vector<ov::CompiledModel>& copies, int count) : runners_(count) {
  for (size_t i = 0; i < runners_.size(); ++i) runners_[i].request = copies[i % copies.size()].create_infer_request();
}

std::shared_ptr<ov::InferRequest> Runners::borrow() {
  const auto self = std::this_thread::get_id();
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [&] { return !std::ranges::all_of(runners_, &Runner::busy); });
  Runner& chosen = *std::ranges::max_element(runners_, {}, [&](const Runner& runner) {
    return std::tuple(!runner.busy, runner.user == self, runner.user == std::thread::id());
  });
  chosen.busy = true;
  chosen.user = self;
  lock.unlock();
  return {&chosen.request, [this, &chosen](ov::InferRequest* /*request*/) {
            const std::scoped_lock held(mutex_);
            chosen.busy = false;
            freed_.notify_one();
          }};
}

}  // namespace fovea::openvino
