#include "pipelines/trigger.hpp"

#include <glib-unix.h>

namespace fovea {

namespace {

using Action = std::function<void()>;

gboolean act(gpointer held) {
  (*static_cast<Action*>(held))();
  return G_SOURCE_CONTINUE;
}

}  // namespace

Trigger::Trigger(GSource* source, GMainContext* context, std::function<void()> action, GSourceFunc call)
    : source_(source, [](GSource* ended) {
        g_source_destroy(ended);
        g_source_unref(ended);
      }) {
  g_source_set_callback(source, call != nullptr ? call : act, new Action(std::move(action)),
                        [](gpointer held) { delete static_cast<Action*>(held); });
  g_source_attach(source, context);
}

Trigger Trigger::on_readable(int descriptor, GMainContext* context, std::function<void()> action) {
  const GUnixFDSourceFunc call = [](gint /*descriptor*/, GIOCondition /*condition*/, gpointer held) {
    return act(held);
  };
  return {g_unix_fd_source_new(descriptor, G_IO_IN), context, std::move(action), G_SOURCE_FUNC(call)};
}

Trigger Trigger::every(Seconds interval, GMainContext* context, std::function<void()> action) {
  return {g_timeout_source_new(static_cast<guint>(1000 * interval.count())), context, std::move(action)};
}

Trigger Trigger::on_signal(int signal, GMainContext* context, std::function<void()> action) {
  return {g_unix_signal_source_new(signal), context, std::move(action)};
}

}  // namespace fovea
