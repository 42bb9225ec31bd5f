#include "plugins/base/element.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/support/error.hpp"

namespace fovea::gst {
namespace {

std::string to_text(const GValue* value) {
  if (G_VALUE_HOLDS_BOOLEAN(value)) return g_value_get_boolean(value) != FALSE ? "true" : "false";
  if (G_VALUE_HOLDS_INT(value)) return fmt::to_string(g_value_get_int(value));
  if (G_VALUE_HOLDS_DOUBLE(value)) return fmt::to_string(g_value_get_double(value));
  const char* text = g_value_get_string(value);
  return text != nullptr ? text : "";
}

double to_number(const std::string& text) {
  return g_ascii_strtod(text.c_str(), nullptr);
}

void set_property(GObject* object, guint id, const GValue* value, GParamSpec* /*spec*/) {
  auto& element = Element::of(object);
  const Ref<gchar> name(gst_object_get_name(GST_OBJECT(object)));
  element.set(element.keys()[id - 1].name, {to_text(value), name ? name.get() : "property"});
}

void get_property(GObject* object, guint id, GValue* value, GParamSpec* /*spec*/) {
  const auto& element = Element::of(object);
  const Key& key = element.keys()[id - 1];
  const auto text = key.shown(element.text(key));  // dumps of a pipeline read every property
  if (G_VALUE_HOLDS_BOOLEAN(value)) g_value_set_boolean(value, text == "true");
  if (G_VALUE_HOLDS_INT(value)) g_value_set_int(value, static_cast<int>(to_number(text)));
  if (G_VALUE_HOLDS_DOUBLE(value)) g_value_set_double(value, to_number(text));
  if (G_VALUE_HOLDS_STRING(value)) g_value_set_string(value, text.empty() ? nullptr : text.c_str());
}

GParamSpec* to_property(const Key& key, bool live) {
  const auto property = key.property();
  const char* name = property.c_str();
  const auto help = key.choices.empty() ? key.help : fmt::format("{} ({})", key.help, fmt::join(key.choices, ", "));
  const auto flags = static_cast<GParamFlags>(  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange): flags
      G_PARAM_READWRITE | (live ? GST_PARAM_MUTABLE_PLAYING : GST_PARAM_MUTABLE_READY));
  const double fallback = to_number(key.fallback);
  switch (key.kind) {
    case Kind::flag:
      return g_param_spec_boolean(name, name, help.c_str(), key.fallback == "true", flags);
    case Kind::integer:
      return g_param_spec_int(name, name, help.c_str(), static_cast<int>(key.min), static_cast<int>(key.max),
                              static_cast<int>(fallback), flags);
    case Kind::number:
      return g_param_spec_double(name, name, help.c_str(), key.min, key.max, fallback, flags);
    default:
      return g_param_spec_string(name, name, help.c_str(), key.fallback.empty() ? nullptr : key.fallback.c_str(),
                                 flags);
  }
}

GstStateChangeReturn change_state(GstElement* self, GstStateChange change) {
  auto& element = Element::of(self);
  const bool starting = change == GST_STATE_CHANGE_READY_TO_PAUSED;
  auto result = GST_STATE_CHANGE_FAILURE;
  if (!starting || element.guard([&] { element.start(); })) {
    result = GST_ELEMENT_CLASS(g_type_class_peek_parent(G_OBJECT_GET_CLASS(self)))->change_state(self, change);
  }
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY || (starting && result == GST_STATE_CHANGE_FAILURE)) element.stop();
  return result;
}

void init_class(gpointer klass, gpointer data) {
  const auto& type = *static_cast<const ElementType*>(data);
  g_type_set_qdata(G_TYPE_FROM_CLASS(klass), Element::quark(), data);
  auto* object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  guint id = 0;
  for (const auto& key : type.keys) {
    const bool live = type.live_keys != nullptr && std::ranges::count(*type.live_keys, key.name, &Key::name) > 0;
    g_object_class_install_property(object_class, ++id, to_property(key, live));
  }
  auto* element_class = GST_ELEMENT_CLASS(klass);
  element_class->change_state = change_state;
  gst_element_class_set_metadata(element_class, type.name, type.category, type.description, "Fovea");
  const auto add_template = [&](const char* name, GstPadDirection direction, GstCaps* (*make_caps)()) {
    if (make_caps == nullptr) return;
    const Ref<GstCaps> caps(make_caps());
    gst_element_class_add_pad_template(element_class,
                                       gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps.get()));
  };
  add_template("sink", GST_PAD_SINK, type.sink_caps);
  add_template("src", GST_PAD_SRC, type.src_caps);
  if (type.override_methods != nullptr) type.override_methods(klass);
}

void init_instance(GTypeInstance* instance, gpointer klass) {
  const auto& type = *static_cast<const ElementType*>(g_type_get_qdata(G_TYPE_FROM_CLASS(klass), Element::quark()));
  g_object_set_qdata_full(G_OBJECT(instance), Element::quark(), type.create(GST_ELEMENT(instance), type.keys),
                          [](gpointer element) { delete static_cast<Element*>(element); });
}

GstPadTemplate* pad_template(GstElement* element, const char* name) {
  return gst_element_class_get_pad_template(GST_ELEMENT_GET_CLASS(element), name);
}

}  // namespace

GQuark Element::quark() {
  static const GQuark quark = g_quark_from_static_string("fovea-element");
  return quark;
}

Settings Element::settings() const {
  Settings settings(keys_);
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, entry] : entries_) settings.set(name, entry.text, entry.origin);
  return settings;
}

std::string Element::text(const Key& key) const {
  const std::scoped_lock lock(mutex_);
  return entries_.contains(key.name) ? entries_.at(key.name).text : key.fallback;
}

void Element::set(const std::string& name, const Settings::Entry& entry) {
  if (std::ranges::count(keys_, name, &Key::name) == 0) return;
  {
    const std::scoped_lock lock(mutex_);
    entries_.erase(name);
    if (!entry.text.empty()) entries_[name] = entry;
  }
  changed(name, entry);
}

Ref<GstMessage> Element::error_message(const std::exception& error) const {
  const Ref<GError> cause(dynamic_cast<const ConfigError*>(&error) != nullptr
                              ? g_error_new_literal(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, error.what())
                              : g_error_new_literal(GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, error.what()));
  return Ref<GstMessage>(gst_message_new_error(GST_OBJECT(self_), cause.get(), nullptr));
}

void Element::warn(const std::string& text) const {
  const Ref<GError> warning(g_error_new_literal(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, text.c_str()));
  gst_element_post_message(self_, gst_message_new_warning(GST_OBJECT(self_), warning.get(), nullptr));
}

GType gtype_of(const ElementType& type) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::string name = std::string("Fovea") + (type.name + std::string_view("fovea").size());
  name[5] = g_ascii_toupper(name[5]);
  if (const GType known = g_type_from_name(name.c_str()); known != 0) return known;
  GTypeQuery parent;
  g_type_query(type.parent, &parent);
  const GTypeInfo info{.class_size = static_cast<guint16>(parent.class_size),
                       .class_init = init_class,
                       .class_data = &type,
                       .instance_size = static_cast<guint16>(parent.instance_size),
                       .instance_init = init_instance};
  return g_type_register_static(type.parent, name.c_str(), &info, G_TYPE_FLAG_FINAL);
}

GstElement* add_element(GstElement* bin, const ElementType& type, const Settings& settings) {
  auto* element = GST_ELEMENT(g_object_new(gtype_of(type), nullptr));
  for (const auto& [name, entry] : settings.entries()) Element::of(element).set(name, entry);
  gst_bin_add(GST_BIN(bin), element);
  return element;
}

GstElement* add_stock_element(GstElement* bin, const char* name, const char* package) {
  GstElement* element = gst_element_factory_make(name, nullptr);
  if (element == nullptr) throw Error("the GStreamer element {} is missing; install {}", name, package);
  gst_bin_add(GST_BIN(bin), element);
  return element;
}

GstPad* new_pad(GstElement* element, const char* name) {
  return gst_pad_new_from_template(pad_template(element, name), name);
}

GstPad* add_ghost_pad(GstElement* bin, const char* name) {
  GstPad* pad = gst_ghost_pad_new_no_target_from_template(name, pad_template(bin, name));
  gst_element_add_pad(bin, pad);
  return pad;
}

void set_ghost_target(GstPad* ghost, GstElement* child) {
  const Ref<GstPad> target(gst_element_get_static_pad(child, GST_PAD_NAME(ghost)));
  gst_ghost_pad_set_target(GST_GHOST_PAD(ghost), target.get());
}

bool has_property(gpointer object, const char* name) {
  return g_object_class_find_property(G_OBJECT_GET_CLASS(object), name) != nullptr;
}

}  // namespace fovea::gst
