#pragma once

#include <gst/gst.h>

#include <memory>
#include <vector>

namespace fovea::gst {

struct Unref {
  void operator()(gchar* text) const { g_free(text); }
  void operator()(GError* error) const { g_error_free(error); }
  void operator()(GstMiniObject* object) const { gst_mini_object_unref(object); }
  void operator()(GstBuffer* buffer) const { gst_buffer_unref(buffer); }
  void operator()(GstCaps* caps) const { gst_caps_unref(caps); }
  void operator()(GstEvent* event) const { gst_event_unref(event); }
  void operator()(GstMessage* message) const { gst_message_unref(message); }
  void operator()(GstQuery* query) const { gst_query_unref(query); }
  void operator()(GstBus* bus) const { gst_object_unref(bus); }
  void operator()(GstElement* element) const { gst_object_unref(element); }
  void operator()(GstPad* pad) const { gst_object_unref(pad); }
};

// Owns one reference.
template <typename T>
using Ref = std::unique_ptr<T, Unref>;

struct UnrefObject {
  void operator()(gpointer object) const { g_object_unref(object); }
};

// The same for any GObject.
template <typename T>
using ObjectRef = std::unique_ptr<T, UnrefObject>;

// A buffer that owns `values`.
template <typename T>
GstBuffer* wrap_in_buffer(std::vector<T> values) {
  if (values.empty()) return gst_buffer_new();
  auto* owned = new std::vector<T>(std::move(values));
  const gsize size = owned->size() * sizeof(T);
  return gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, owned->data(), size, 0, size, owned,
                                     [](gpointer vector) { delete static_cast<std::vector<T>*>(vector); });
}

// GStreamer's macros for these mix two enumerations, which C++ deprecates.
inline bool has_flag(GstEvent* event, GstEventTypeFlags flag) {
  return (gst_event_type_get_flags(GST_EVENT_TYPE(event)) & flag) != 0;
}
inline bool is_serialised(GstQuery* query) {
  return (gst_query_type_get_flags(GST_QUERY_TYPE(query)) & GST_QUERY_TYPE_SERIALIZED) != 0;
}

// The error in an error, warning or info message.
inline Ref<GError> error_of(GstMessage* message) {
  GError* error = nullptr;
  gst_structure_get(gst_message_get_structure(message), "gerror", G_TYPE_ERROR, &error, nullptr);
  return Ref<GError>(error);
}

}  // namespace fovea::gst
