#pragma once

#include <thread>

#include "plugins/source/supervisor.hpp"

namespace fovea::gst {

// A camera's stream for recording, which a thread of its own keeps connected.
class SecondStream {
 public:
  explicit SecondStream(Camera camera)
      : supervisor_(std::move(camera), status_, [this](const Event& event) { note(event); }), thread_([this] {
          for (Connection::Frame frame; supervisor_.next(frame) == GST_FLOW_OK;) {
          }
        }) {}
  ~SecondStream() {
    supervisor_.set_flushing(true);
    thread_.join();
  }
  SecondStream(const SecondStream&) = delete;
  SecondStream& operator=(const SecondStream&) = delete;

  [[nodiscard]] PacketPlace now() const { return {supervisor_.ring(), supervisor_.ring()->newest()}; }

  // recording_down or recording_up, if it has changed since the last call.
  std::optional<Event> take_news() {
    std::optional<Event> taken;
    news_.change([&](std::optional<Event>& news) { taken.swap(news); });
    return taken;
  }

 private:
  void note(const Event& event) {
    news_.change([&](std::optional<Event>& news) {
      news = Event{event.kind == "camera_up" ? "recording_up" : "recording_down", event.reason};
    });
  }

  Guarded<SourceStatus> status_;
  Guarded<std::optional<Event>> news_;
  Supervisor supervisor_;
  std::thread thread_;
};

}  // namespace fovea::gst
