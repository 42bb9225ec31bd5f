#pragma once

#include <condition_variable>
#include <mutex>
#include <openvino/openvino.hpp>
#include <thread>

namespace fovea::openvino {

// The inference requests of a network, one for each run at once. They own none of the memory that callers see.
class Runners {
 public:
  // The requests are spread over the copies of the model.
  Runners(std::vector<ov::CompiledModel>& copies, int count);

  // Blocks until one is free, and prefers the one that this thread had last, whose memory its core may still hold.
  std::shared_ptr<ov::InferRequest> borrow();

 private:
  struct Runner {
    ov::InferRequest request;
    std::thread::id user;
    bool busy = false;
  };

  std::mutex mutex_;  // guards each one's `user` and `busy`
  std::condition_variable freed_;
  std::vector<Runner> runners_;
};

}  // namespace fovea::openvino
