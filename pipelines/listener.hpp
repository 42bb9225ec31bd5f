#pragma once

#include <gio/gio.h>

#include <optional>
#include <string>

#include "pipelines/trigger.hpp"
#include "plugins/base/ref.hpp"

namespace fovea {

// Accepts TCP connections from a main context. libsoup's own listener ends at the first that it cannot accept, as when
// descriptors run out; this one tries again.
class Listener {
 public:
  using Accepted = std::function<void(GIOStream* connection, GSocketAddress* local, GSocketAddress* remote)>;

  // The port 0 is any that is free. Throws Error.
  Listener(const std::string& address, int port, GMainContext* context, Accepted accepted);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  // With the port.
  [[nodiscard]] std::string address() const;

 private:
  void await();
  void accept();

  gst::ObjectRef<GSocket> socket_;
  GMainContext* context_;
  Accepted accepted_;
  std::optional<Trigger> next_;
};

}  // namespace fovea
