#pragma once

#include <glib.h>

#include <functional>
#include <memory>

#include "framework/support/system.hpp"

namespace fovea {

// Calls an action from a main context for as long as it lives. The action must not throw.
class Trigger {
 public:
  static Trigger every(Seconds interval, GMainContext* context, std::function<void()> action);
  static Trigger on_signal(int signal, GMainContext* context, std::function<void()> action);

  // While the descriptor has something to read.
  static Trigger on_readable(int descriptor, GMainContext* context, std::function<void()> action);

 private:
  Trigger(GSource* source, GMainContext* context, std::function<void()> action, GSourceFunc call = nullptr);

  std::unique_ptr<GSource, void (*)(GSource*)> source_;
};

}  // namespace fovea
