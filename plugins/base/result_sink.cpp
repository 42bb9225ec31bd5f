#include "plugins/base/result_sink.hpp"

#include <gst/base/gstbasesink.h>

#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/metas.hpp"
#include "plugins/meta/notice.hpp"

namespace fovea::gst {

// A job that is stuck may outlive the element, so jobs report here.
struct ResultSink::Ledger {
  std::mutex mutex;  // guards sink, which is null while it is stopped
  ResultSink* sink = nullptr;
  std::atomic<std::int64_t> dropped = 0;
  std::atomic<bool> in_trouble = false;
  std::atomic<bool> was_slow = false;

  template <typename Make>
  void post(const Make& make) {
    const std::scoped_lock lock(mutex);
    if (sink != nullptr) gst_element_post_message(sink->self(), make(*sink));
  }

  // One error is posted for each spell of trouble.
  void attempt(const std::function<bool()>& job, bool is_a_delivery = true) {
    try {
      if (job()) in_trouble = false;
    } catch (const std::exception& error) {
      if (is_a_delivery) ++dropped;
      if (!in_trouble.exchange(true)) post([&](ResultSink& to) { return to.error_message(error).release(); });
    }
  }
};

ResultSink::ResultSink(GstElement* self, const Keys& keys) : Element(self, keys), ledger_(std::make_shared<Ledger>()) {
  gst_base_sink_set_sync(GST_BASE_SINK(self), FALSE);
  gst_base_sink_set_last_sample_enabled(GST_BASE_SINK(self), FALSE);
}

void ResultSink::start() {
  stream_ = VideoStream(GST_BASE_SINK_PAD(self()));
  live_ = ledger_->in_trouble = ledger_->was_slow = false;
  const std::scoped_lock lock(ledger_->mutex);
  ledger_->sink = this;
}

void ResultSink::stop() {
  worker_.reset();
  const std::scoped_lock lock(ledger_->mutex);
  ledger_->sink = nullptr;
}

OutputStatus ResultSink::status() const {
  return {ledger_->dropped, ledger_->in_trouble};
}

void ResultSink::count_dropped(std::int64_t count) {
  if (count == 0) return;
  ledger_->dropped += count;
  if (!ledger_->was_slow.exchange(true)) warn("it drops what it cannot deliver");
}

std::function<void(const std::string&)> ResultSink::teller() const {
  return [ledger = ledger_](const std::string& text) {
    const Ref<GError> info(g_error_new_literal(GST_CORE_ERROR, GST_CORE_ERROR_FAILED, text.c_str()));
    ledger->post([&](ResultSink& to) { return gst_message_new_info(GST_OBJECT(to.self()), info.get(), text.c_str()); });
  };
}

void ResultSink::defer(std::function<bool()> job, size_t bytes, bool has_events) {
  if (!live_) {
    if (!ledger_->in_trouble) ledger_->attempt(job);
    return;
  }
  if (const std::scoped_lock lock(mutex_); !worker_) worker_ = std::make_unique<Worker>();
  constexpr size_t overhead = 1000;
  const size_t limit = (has_events ? 2 : 1) * limits::output_bytes;
  if (!worker_->post(
          [ledger = ledger_, work = std::move(job)] {
            ledger->attempt([&] {
              const bool wrote = work();
              if (!wrote && ledger->in_trouble) ++ledger->dropped;
              return wrote;
            });
          },
          bytes + overhead, limit))
    count_dropped(1);
}

void ResultSink::take(FrameResult result, GstBuffer* frame) {
  if (!live_ && ledger_->in_trouble) {
    ++ledger_->dropped;
    return;
  }
  ledger_->attempt([&] { return write(std::move(result), frame), false; });
}

void ResultSink::end_stream() {
  ledger_->attempt(
      [&] {
        if (live_ || !ledger_->in_trouble) finish();
        if (worker_ && !worker_->drain()) throw Error("it is stuck, so its last results are lost");
        return false;
      },
      false);
}

ElementType ResultSink::describe(const char* name, const char* description, const Keys& keys,
                                 decltype(ElementType::create) create, GstCaps* (*caps)()) {
  return {name, GST_TYPE_BASE_SINK, "Sink/Analyzer/Video", description, keys, create, caps, nullptr, override_methods};
}

void ResultSink::override_methods(gpointer klass) {
  auto* methods = GST_BASE_SINK_CLASS(klass);
  methods->render = [](GstBaseSink* self, GstBuffer* buffer) {
    auto& sink = of<ResultSink>(self);
    return sink.guard([&] { sink.take(sink.stream_.upright_result(buffer), buffer); }) ? GST_FLOW_OK : GST_FLOW_ERROR;
  };
  methods->event = [](GstBaseSink* self, GstEvent* event) -> gboolean {
    auto& sink = of<ResultSink>(self);
    Ref<GstEvent> owned(event);
    const bool accepted = sink.guard([&] {
      sink.stream_.follow(event);
      const auto carrier = carrier_of(event);
      if (!sink.live_ && (carrier || GST_EVENT_TYPE(event) == GST_EVENT_CAPS))
        sink.live_ = is_fed_live(GST_BASE_SINK_PAD(self));
      if (carrier) sink.take(std::move(find_meta<ResultMeta>(carrier.get())->result), nullptr);
      if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) sink.end_stream();
    });
    return accepted && GST_BASE_SINK_CLASS(g_type_class_peek(GST_TYPE_BASE_SINK))->event(self, owned.release());
  };
  // Without this offer a decoder copies each frame to remove its padding.
  methods->propose_allocation = [](GstBaseSink* /*self*/, GstQuery* query) -> gboolean {
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return TRUE;
  };
}

OutputStatus output_status(GstElement* sink) {
  return Element::of<ResultSink>(sink).status();
}

}  // namespace fovea::gst
