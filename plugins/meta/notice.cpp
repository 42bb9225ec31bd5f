#include "plugins/meta/notice.hpp"

#include "framework/support/text.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea::gst {
namespace {

constexpr const char* name = "fovea-notice";

}  // namespace

FrameResult frameless(const std::string& stream, std::vector<Event> events) {
  return {.stream = stream, .frame = no_frame, .utc = std::chrono::system_clock::now(), .events = std::move(events)};
}

Ref<GstEvent> new_notice(FrameResult result) {
  Ref<GstBuffer> carrier(gst_buffer_new());
  add_meta(carrier.get(), ResultMeta{std::move(result)});
  return new_notice(std::move(carrier));
}

Ref<GstEvent> new_notice(Ref<GstBuffer> carrier) {
  return Ref<GstEvent>(gst_event_new_custom(
      GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new(name, "carrier", GST_TYPE_BUFFER, carrier.get(), nullptr)));
}

Ref<GstBuffer> carrier_of(GstEvent* event) {
  if (!gst_event_has_name(event, name)) return nullptr;
  return Ref<GstBuffer>(
      gst_buffer_copy(gst_value_get_buffer(gst_structure_get_value(gst_event_get_structure(event), "carrier"))));
}

void send_notice(GstPad* src, FrameResult result) {
  const Event& event = result.events.at(0);
  GstStructure* fields =
      gst_structure_new(name, "stream", G_TYPE_STRING, as_utf8(result.stream).c_str(), "kind", G_TYPE_STRING,
                        event.kind.c_str(), "reason", G_TYPE_STRING, as_utf8(event.reason).c_str(), nullptr);
  GstElement* element = GST_PAD_PARENT(src);
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), fields));
  gst_pad_push_event(src, new_notice(std::move(result)).release());
}

}  // namespace fovea::gst
