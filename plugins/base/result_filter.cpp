#include "plugins/base/result_filter.hpp"

#include <gst/base/gstbasetransform.h>

#include "plugins/base/video.hpp"
#include "plugins/meta/notice.hpp"

namespace fovea::gst {
namespace {

constexpr const char* weak_query = "fovea-weak-boxes";

GstBaseTransformClass* parent() {
  return GST_BASE_TRANSFORM_CLASS(g_type_class_peek(GST_TYPE_BASE_TRANSFORM));
}

}  // namespace

ResultFilter::ResultFilter(GstElement* self, const Keys& keys) : Element(self, keys) {
  gst_base_transform_set_in_place(GST_BASE_TRANSFORM(self), TRUE);
}

ElementType ResultFilter::describe(const char* name, const char* description, const Keys& keys,
                                   decltype(ElementType::create) create, GstCaps* (*caps)()) {
  return {name, GST_TYPE_BASE_TRANSFORM, "Filter/Analyzer/Video", description, keys, create, caps,
          caps, override_methods};
}

void ResultFilter::start() {
  stream_ = VideoStream(GST_BASE_TRANSFORM_SINK_PAD(self()));
}

GstPad* ResultFilter::src() const {
  return GST_BASE_TRANSFORM_SRC_PAD(self());
}

bool ResultFilter::downstream_wants_weak_boxes() const {
  const Ref<GstQuery> query(gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(weak_query)));
  return gst_pad_peer_query(src(), query.get()) != FALSE;
}

void ResultFilter::receive(Ref<GstEvent>& event) {
  if (has_flag(event.get(), GST_EVENT_TYPE_SERIALIZED)) stream_.follow(event.get());
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS) finish();
  if (auto carrier = carrier_of(event.get())) {
    process(carrier.get(), *find_meta<ResultMeta>(carrier.get()));
    event = new_notice(std::move(carrier));
  }
}

void ResultFilter::override_methods(gpointer klass) {
  auto* methods = GST_BASE_TRANSFORM_CLASS(klass);
  methods->transform_ip = [](GstBaseTransform* self, GstBuffer* frame) {
    auto& filter = of<ResultFilter>(self);
    const bool done = filter.guard([&] {
      filter.stream_.result_on(frame);
      filter.process(frame, *find_meta<ResultMeta>(frame));
    });
    return done ? GST_FLOW_OK : GST_FLOW_ERROR;
  };
  methods->sink_event = [](GstBaseTransform* self, GstEvent* received) -> gboolean {
    auto& filter = of<ResultFilter>(self);
    Ref<GstEvent> event(received);
    return filter.guard([&] { filter.receive(event); }) && parent()->sink_event(self, event.release());
  };
  methods->propose_allocation = [](GstBaseTransform* self, GstQuery* decided, GstQuery* query) -> gboolean {
    const gboolean answered = parent()->propose_allocation(self, decided, query);
    refuse_crop_meta(query);
    return answered;
  };
  methods->query = [](GstBaseTransform* self, GstPadDirection direction, GstQuery* query) -> gboolean {
    const bool asks =
        GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM && gst_structure_has_name(gst_query_get_structure(query), weak_query);
    return (asks && of<ResultFilter>(self).wants_weak_boxes()) || parent()->query(self, direction, query);
  };
}

}  // namespace fovea::gst
