#include "pipelines/trigger.hpp"

#include <glib-unix.h>

namespace fovea {

Trigger::Trigger(GSource* source, GMainContext* context, std::function<void()> action)
    : source_(source, [](GSource* ended) {
        g_source_destroy(ended);
        g_source_unref(ended);
      }) {
  using Action = std::function<void()>;
  const GSourceFunc call = [](gpointer held) -> gboolean {
    (*static_cast<Action*>(held))();
    return G_SOURCE_CONTINUE;
  };
  g_source_set_callback(source, call, new Action(std::move(action)),
                        [](gpointer held) { delete static_cast<Action*>(held); });
  g_source_attach(source, context);
}

Trigger Trigger::every(Seconds interval, GMainContext* context, std::function<void()> action) {
  return {g_timeout_source_new(static_cast<guint>(1000 * interval.count())), context, std::move(action)};
}

Trigger Trigger::on_signal(int signal, GMainContext* context, std::function<void()> action) {
  return {g_unix_signal_source_new(signal), context, std::move(action)};
}

}  // namespace fovea
