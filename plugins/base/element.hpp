// The GObject side of every element: type registration, properties, state changes and the exception barrier.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "framework/config/settings.hpp"
#include "plugins/base/ref.hpp"

namespace fovea::gst {

// The C++ half of an element. The GObject owns it.
class Element {
 public:
  Element(GstElement* self, const Keys& keys) : self_(self), keys_(keys) {}
  virtual ~Element() = default;
  Element(const Element&) = delete;
  Element& operator=(const Element&) = delete;

  template <typename T = Element>
  static T& of(gpointer object) {
    return *static_cast<T*>(static_cast<Element*>(g_object_get_qdata(static_cast<GObject*>(object), quark())));
  }
  static GQuark quark();

  [[nodiscard]] GstElement* self() const { return self_; }
  [[nodiscard]] const Keys& keys() const { return keys_; }

  // A property cannot refuse a value, so values are checked here. Throws ConfigError.
  [[nodiscard]] Settings settings() const;
  [[nodiscard]] std::string text(const Key& key) const;
  // An empty text restores the default. Keys that the element does not have are ignored.
  void set(const std::string& name, const Settings::Entry& entry);

  // start runs before the pads are activated, and may throw. stop runs after they are deactivated, or if starting
  // fails.
  virtual void start() {}
  virtual void stop() {}

  // Runs `action`. If it throws, posts the error on the bus and returns false.
  template <typename Action>
  bool guard(const Action& action) noexcept {
    try {
      action();
      return true;
    } catch (const std::exception& error) {
      gst_element_post_message(self_, error_message(error).release());
      return false;
    }
  }
  [[nodiscard]] Ref<GstMessage> error_message(const std::exception& error) const;
  // Posts a warning on the bus.
  void warn(const std::string& text) const;

 protected:
  // Called after a property changes, from any thread and with no lock held.
  virtual void changed(const std::string& /*name*/, const Settings::Entry& /*entry*/) {}

 private:
  GstElement* self_;
  const Keys& keys_;
  mutable std::mutex mutex_;  // guards entries_: properties may be set from any thread
  std::map<std::string, Settings::Entry> entries_;
};

struct ElementType {
  const char* name;  // "foveainfer"
  GType parent;
  const char* category;
  const char* description;
  const Keys& keys;
  Element* (*create)(GstElement* self, const Keys& keys);
  GstCaps* (*sink_caps)() = nullptr;  // null for no such pad
  GstCaps* (*src_caps)() = nullptr;
  void (*override_methods)(gpointer klass) = nullptr;
  const Keys* live_keys = nullptr;  // those that may change while playing; the others are read when it starts

  template <typename T>
  static Element* make(GstElement* self, const Keys& keys) {
    return new T(self, keys);
  }
};

// Registers the type on first use. `type` must be static.
GType gtype_of(const ElementType& type);

// The new element belongs to `bin`. It takes the entries of `settings` that it has keys for.
GstElement* add_element(GstElement* bin, const ElementType& type, const Settings& settings);

// The same for one of GStreamer's own. Throws Error, naming `package`, if it is not installed.
GstElement* add_stock_element(GstElement* bin, const char* name, const char* package);

// A pad of `element` from its class's template of that name, which is not added to the element yet.
GstPad* new_pad(GstElement* element, const char* name);
GstPad* add_ghost_pad(GstElement* bin, const char* name);
void set_ghost_target(GstPad* ghost, GstElement* child);

// `callback` has no captures. It takes the signal's arguments, and then `data`.
template <typename Callback>
void connect(gpointer object, const char* signal, Callback callback, gpointer data) {
  g_signal_connect(object, signal, reinterpret_cast<GCallback>(+callback), data);
}

bool has_property(gpointer object, const char* name);

}  // namespace fovea::gst
