// What the elements count while they run.
#pragma once

#include <cstdint>
#include <string>

#include <mutex>
#include <optional>
#include "framework/support/system.hpp"

namespace fovea::gst {

struct SourceStatus {
  enum class State : std::uint8_t { connecting, up, down };

  State state = State::up;
  std::string reason;           // why it is down
  std::int64_t reconnects = 0;  // times that it came back
  std::int64_t dropped = 0;     // decoded frames that nothing took in time
  std::int64_t lost_packets = 0;
  std::int64_t jumps = 0;       // of its timestamps
  std::optional<bool> records;  // whether its second stream is up, if it has one
};

struct StageStatus {
  std::int64_t frames = 0;
  std::int64_t dropped = 0;
  Seconds delay{};   // from each frame's coming to its outputs, summed
  Seconds device{};  // the time of one core, divided by the number of cores
};

struct OutputStatus {
  std::int64_t dropped = 0;  // results, pictures, packets or messages that it has not delivered
  bool is_failing = false;
  bool is_away = false;  // its receiver is, and it keeps the messages

  [[nodiscard]] bool is_up() const { return !is_failing && !is_away; }
};

// A status that one thread changes and any reads.
template <typename Status>
class Guarded {
 public:
  template <typename Change>
  void change(const Change& change) {
    const std::scoped_lock lock(mutex_);
    change(status_);
  }

  [[nodiscard]] Status get() const {
    const std::scoped_lock lock(mutex_);
    return status_;
  }

 private:
  mutable std::mutex mutex_;
  Status status_;
};

}  // namespace fovea::gst
