#include "plugins/base/result_sink.hpp"

#include "plugins/base/video.hpp"
#include "plugins/meta/notice.hpp"

namespace fovea::gst {

ResultSink::ResultSink(GstElement* self, const Keys& keys) : Element(self, keys) {
  gst_base_sink_set_sync(GST_BASE_SINK(self), FALSE);
  gst_base_sink_set_last_sample_enabled(GST_BASE_SINK(self), FALSE);
}

void ResultSink::start() {
  stream_ = VideoStream(GST_BASE_SINK_PAD(self()));
}

ElementType ResultSink::describe(const char* name, const char* description, const Keys& keys,
                                 decltype(ElementType::create) create) {
  return {name,    GST_TYPE_BASE_SINK, "Sink/Analyzer/Video", description, keys, create, any_video_caps,
          nullptr, override_methods};
}

void ResultSink::override_methods(gpointer klass) {
  auto* methods = GST_BASE_SINK_CLASS(klass);
  methods->render = [](GstBaseSink* self, GstBuffer* buffer) {
    auto& sink = of<ResultSink>(self);
    return sink.guard([&] {
      sink.see(buffer, sink.stream_);
      sink.write(sink.stream_.upright_result(buffer));
    })
               ? GST_FLOW_OK
               : GST_FLOW_ERROR;
  };
  methods->event = [](GstBaseSink* self, GstEvent* event) -> gboolean {
    auto& sink = of<ResultSink>(self);
    Ref<GstEvent> owned(event);
    const bool accepted = sink.guard([&] {
      sink.stream_.follow(event);
      if (const auto notice = read_notice(event)) sink.write(*notice);
      if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) sink.finish();
    });
    return accepted && GST_BASE_SINK_CLASS(g_type_class_peek(GST_TYPE_BASE_SINK))->event(self, owned.release());
  };
  // Without this offer a decoder copies each frame to remove its padding.
  methods->propose_allocation = [](GstBaseSink* /*self*/, GstQuery* query) -> gboolean {
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return TRUE;
  };
}

}  // namespace fovea::gst
