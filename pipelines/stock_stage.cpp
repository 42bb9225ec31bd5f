#include "pipelines/stock_stage.hpp"

#include <algorithm>
#include <span>

#include <fmt/ranges.h>
#include "framework/support/text.hpp"
#include "plugins/elements.hpp"

namespace fovea {
namespace {

gst::Ref<GstElement> make(const std::string& name) {
  gst::start_gstreamer();
  GstElement* element = gst_element_factory_make(name.c_str(), nullptr);
  return gst::Ref<GstElement>(element != nullptr ? GST_ELEMENT(gst_object_ref_sink(element)) : nullptr);
}

std::vector<std::string> writable_properties(GstElement* element) {
  guint count = 0;
  GParamSpec** all = g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
  std::vector<std::string> names;
  for (const GParamSpec* spec : std::span(all, count)) {
    const bool settable = (spec->flags & G_PARAM_WRITABLE) != 0 && (spec->flags & G_PARAM_CONSTRUCT_ONLY) == 0;
    if (settable && spec->owner_type != GST_TYPE_OBJECT) names.emplace_back(spec->name);
  }
  g_free(static_cast<gpointer>(all));
  return names;
}

std::string what_it_takes(GParamSpec* spec) {
  if (!G_IS_PARAM_SPEC_ENUM(spec))
    return fmt::format("see gst-inspect-1.0 for the {} that it takes", g_type_name(spec->value_type));
  const GEnumClass* choices = G_PARAM_SPEC_ENUM(spec)->enum_class;
  std::vector<std::string> names;
  for (const GEnumValue& choice : std::span(choices->values, choices->n_values)) names.emplace_back(choice.value_nick);
  return suggest("", names);
}

void set_property(GstElement* element, std::string name, const Settings::Entry& entry) {
  std::ranges::replace(name, '_', '-');
  if (const auto known = writable_properties(element); std::ranges::count(known, name) == 0) {
    throw ConfigError("{}: unknown property '{}'; {}", entry.origin, name, suggest(name, known));
  }
  GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name.c_str());
  GValue value = G_VALUE_INIT;
  g_value_init(&value, spec->value_type);
  const bool is_text = G_VALUE_HOLDS_STRING(&value);
  if (is_text) g_value_set_string(&value, entry.text.c_str());
  const bool fits = is_text || (gst_value_deserialize_with_pspec(&value, entry.text.c_str(), spec) &&
                                !g_param_value_validate(spec, &value));
  if (fits) g_object_set_property(G_OBJECT(element), name.c_str(), &value);
  g_value_unset(&value);
  if (!fits)
    throw ConfigError("{}: {}: '{}' does not suit it; {}", entry.origin, name, entry.text, what_it_takes(spec));
}

}  // namespace

void check_stock_element(const std::string& name, const std::string& place) {
  const auto element = make(name);
  if (!element) {
    auto names = own_stage_names();
    GList* factories = gst_registry_get_feature_list(gst_registry_get(), GST_TYPE_ELEMENT_FACTORY);
    for (const GList* each = factories; each != nullptr; each = each->next)
      names.emplace_back(GST_OBJECT_NAME(each->data));
    gst_plugin_feature_list_free(factories);
    const auto hint = suggest(name, names);
    throw ConfigError("{}: unknown stage '{}'; {}", place, name,
                      hint.ends_with('?') ? hint
                                          : fmt::format("a stage is {} or a GStreamer element that is installed",
                                                        fmt::join(own_stage_names(), ", ")));
  }
  for (const char* pad : {"sink", "src"}) {
    if (gst::Ref<GstPad>(gst_element_get_static_pad(element.get(), pad))) continue;
    throw ConfigError("{}: {} cannot be a stage, since it has no fixed {} pad", place, name, pad);
  }
}

void check_stock_property(const std::string& element, const std::string& property, const Settings::Entry& value) {
  set_property(make(element).get(), property, value);
}

GstElement* add_stock_stage(GstElement* bin, const Deployment::Stage& stage) {
  GstElement* element = gst::add_stock_element(bin, stage.name.c_str(), "its plugin");
  for (const auto& [name, entry] : stage.properties) set_property(element, name, entry);
  return element;
}

}  // namespace fovea
