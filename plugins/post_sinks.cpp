// foveamqttsink and foveawebhooksink send events, and the counts of lines and zones, as JSON. A live source never waits
// for the receiver: messages are kept in a bounded queue, in memory, while it is away. At the end of the stream they
// wait for as long as it takes them, and fail if some are left.
#include "framework/post/courier.hpp"
#include "framework/result/event_filter.hpp"
#include "plugins/base/result_sink.hpp"
#include "plugins/elements.hpp"

namespace fovea::gst {
namespace {

template <auto MakeRoute>
class PostSink final : public ResultSink {
 public:
  using ResultSink::ResultSink;

  void start() override {
    ResultSink::start();
    const Settings chosen = settings();
    filter_ = std::make_unique<EventFilter>(chosen);
    sends_counts_ = chosen.flag("counts");
    counters_.clear();
    courier_ = Courier::open({MakeRoute, chosen});
    watched_.change([&](auto& courier) { courier = courier_; });
  }

  void stop() override {
    ResultSink::stop();
    courier_.reset();
  }

  [[nodiscard]] OutputStatus status() const override {
    OutputStatus status = ResultSink::status();
    const auto courier = watched_.get().lock();
    status.is_away = courier && courier->is_away();
    return status;
  }

 protected:
  void write(FrameResult result, GstBuffer* /*frame*/) override {
    for (const Event& event : result.events) {
      if ((*filter_)(event))
        count_dropped(courier_->post({result.stream, event.kind, json_event(result, event)}, !is_live()));
    }
    if (sends_counts_ && !result.counters.empty() && result.counters != counters_) {
      counters_ = result.counters;
      count_dropped(courier_->post({result.stream, "counts", json_counts(result)}, !is_live()));
    }
    if (const auto news = courier_->take_news(); !news.empty()) warn(news);
  }

  void finish() override {
    // A camera's stream also ends at a reload, which the queue outlasts.
    try {
      count_dropped(courier_->flush());
    } catch (const Error& error) {
      if (!is_live()) throw;
      warn(error.what());
    }
    if (const auto news = courier_->take_news(); !news.empty()) warn(news);
    if (!is_live() && status().dropped > 0) throw Error("some messages were not delivered");
  }

 private:
  std::unique_ptr<EventFilter> filter_;
  bool sends_counts_ = false;
  std::vector<Counter> counters_;
  std::shared_ptr<Courier> courier_;
  Guarded<std::weak_ptr<Courier>> watched_;  // the same, for other threads
};

}  // namespace

const ElementType& mqtt_sink_type() {
  static const auto type =
      ResultSink::type<PostSink<mqtt_route>>("foveamqttsink", "Sends events and counts to an MQTT broker", mqtt_keys());
  return type;
}

const ElementType& webhook_sink_type() {
  static const auto type = ResultSink::type<PostSink<webhook_route>>(
      "foveawebhooksink", "Posts events and counts to a web address", webhook_keys());
  return type;
}

}  // namespace fovea::gst
