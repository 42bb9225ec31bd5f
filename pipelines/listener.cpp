#include "pipelines/listener.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "framework/support/error.hpp"

namespace fovea {

using gst::ObjectRef;

Listener::Listener(const std::string& address, int port, GMainContext* context, Accepted accepted)
    : context_(context), accepted_(std::move(accepted)) {
  const ObjectRef<GSocketAddress> place(g_inet_socket_address_new_from_string(address.c_str(), port));
  const GSocketFamily family = g_socket_address_get_family(place.get());
  GError* failure = nullptr;
  socket_.reset(g_socket_new(family, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, &failure));
  if (socket_) {
    g_socket_set_blocking(socket_.get(), FALSE);
    g_socket_set_listen_backlog(socket_.get(), SOMAXCONN);
    if (family == G_SOCKET_FAMILY_IPV6) g_socket_set_option(socket_.get(), IPPROTO_IPV6, IPV6_V6ONLY, TRUE, nullptr);
    if (g_socket_bind(socket_.get(), place.get(), TRUE, &failure)) g_socket_listen(socket_.get(), &failure);
  }
  if (const gst::Ref<GError> error{failure}) throw Error("{}", error->message);
  await();
}

std::string Listener::address() const {
  const ObjectRef<GSocketAddress> place(g_socket_get_local_address(socket_.get(), nullptr));
  return gst::Ref<gchar>(g_socket_connectable_to_string(G_SOCKET_CONNECTABLE(place.get()))).get();
}

void Listener::await() {
  next_ = Trigger::on_readable(g_socket_get_fd(socket_.get()), context_, [this] { accept(); });
}

void Listener::accept() {
  const ObjectRef<GSocket> socket(g_socket_accept(socket_.get(), nullptr, nullptr));
  if (!socket) {  // the connection may still wait, and would wake this again at once
    next_ = Trigger::every(Seconds(0.1), context_, [this] { await(); });
    return;
  }
  g_socket_set_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, TRUE, nullptr);
  g_socket_set_keepalive(socket.get(), TRUE);  // or a caller that vanishes keeps its descriptor for good
  const ObjectRef<GSocketAddress> local(g_socket_get_local_address(socket.get(), nullptr));
  const ObjectRef<GSocketAddress> remote(g_socket_get_remote_address(socket.get(), nullptr));
  const ObjectRef<GSocketConnection> connection(g_socket_connection_factory_create_connection(socket.get()));
  if (local && remote) accepted_(G_IO_STREAM(connection.get()), local.get(), remote.get());
}

}  // namespace fovea
