#include "plugins/meta/notice.hpp"

namespace fovea::gst {
namespace {

constexpr const char* name = "fovea-notice";

}  // namespace

void send_notice(GstPad* src, const std::string& stream, const Event& event) {
  GstStructure* fields = gst_structure_new(name, "stream", G_TYPE_STRING, stream.c_str(), "kind", G_TYPE_STRING,
                                           event.kind.c_str(), "reason", G_TYPE_STRING, event.reason.c_str(), "utc-us",
                                           G_TYPE_INT64, g_get_real_time(), nullptr);
  GstElement* element = GST_PAD_PARENT(src);
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), gst_structure_copy(fields)));
  gst_pad_push_event(src, gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, fields));
}

std::optional<FrameResult> read_notice(GstEvent* event) {
  if (!gst_event_has_name(event, name)) return std::nullopt;
  const GstStructure* fields = gst_event_get_structure(event);
  gint64 utc = 0;
  gst_structure_get_int64(fields, "utc-us", &utc);
  return FrameResult{
      .stream = gst_structure_get_string(fields, "stream"),
      .frame = no_frame,
      .utc = std::chrono::system_clock::time_point(std::chrono::microseconds(utc)),
      .events = {{gst_structure_get_string(fields, "kind"), gst_structure_get_string(fields, "reason")}}};
}

}  // namespace fovea::gst
