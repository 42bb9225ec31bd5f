#include "pipelines/http_server.hpp"

#include <libsoup/soup.h>

#include <optional>
#include <utility>

#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/secrets.hpp"
#include "framework/support/text.hpp"
#include "plugins/base/ref.hpp"

namespace fovea {
namespace {

void send(SoupServerMessage* message, const Reply& reply) {
  soup_server_message_set_status(message, reply.status, nullptr);
  SoupMessageHeaders* headers = soup_server_message_get_response_headers(message);
  soup_message_headers_replace(headers, "Cache-Control", "no-store");
  soup_message_headers_replace(headers, "X-Content-Type-Options", "nosniff");
  soup_message_headers_replace(headers, "Content-Security-Policy",
                               "default-src 'self'; img-src 'self' data:; media-src blob:; frame-ancestors 'none'");
  if (reply.status == SOUP_STATUS_UNAUTHORIZED) soup_message_headers_replace(headers, "WWW-Authenticate", "Bearer");
  if (!reply.body.empty())
    soup_server_message_set_response(message, reply.type, SOUP_MEMORY_COPY, reply.body.data(), reply.body.size());
}

// A page cannot set a WebSocket's headers, so it offers its token, percent-encoded, as a protocol.
std::string authorization(SoupMessageHeaders* headers) {
  constexpr std::string_view mark = "token.";
  const char* protocols = soup_message_headers_get_one(headers, "Sec-WebSocket-Protocol");
  for (const auto& protocol : split(protocols != nullptr ? protocols : "", ",")) {
    const gst::Ref<gchar> token(
        protocol.starts_with(mark) ? g_uri_unescape_string(protocol.c_str() + mark.size(), nullptr) : nullptr);
    if (token) return fmt::format("Bearer {}", token.get());
  }
  const char* header = soup_message_headers_get_one(headers, "Authorization");
  return header != nullptr ? header : "";
}

}  // namespace

Reply refusal(unsigned status, const std::string& reason) {
  return {status, fmt::format("{{\"error\":{}}}\n", json_string(hide_secrets(reason)))};
}

struct HttpServer::Handlers {
  static std::optional<Reply> objection(const HttpServer& server, SoupMessageHeaders* headers, std::string_view path) {
    const auto header = [&](const char* name) { return soup_message_headers_get_one(headers, name); };
    const char* name = server.site_.name;
    if (!server.access_.accepts_host(header("Host")))
      return refusal(SOUP_STATUS_FORBIDDEN, fmt::format("that name is not among {}'s `hosts`", name));
    if (!ApiAccess::accepts_origin(header("Origin"), header("Host")))
      return refusal(SOUP_STATUS_FORBIDDEN, fmt::format("pages from other origins may not call {}", name));
    if (!server.site_.is_public(path) && !server.access_.accepts_token(authorization(headers).c_str())) {
      return refusal(SOUP_STATUS_UNAUTHORIZED, fmt::format("give {}'s token as 'Authorization: Bearer TOKEN'", name));
    }
    if (soup_message_headers_get_encoding(headers) == SOUP_ENCODING_CHUNKED)
      return refusal(SOUP_STATUS_LENGTH_REQUIRED, "a body needs a Content-Length");
    if (std::cmp_greater(soup_message_headers_get_content_length(headers), limits::request_bytes)) {
      return refusal(SOUP_STATUS_REQUEST_ENTITY_TOO_LARGE,
                     fmt::format("a body may have {} bytes", limits::request_bytes));
    }
    return std::nullopt;
  }

  // On the message's own signal, since a handler for all paths would not see those that have a WebSocket.
  static void screen(SoupServerMessage* message, HttpServer* server) {
    GUri* uri = soup_server_message_get_uri(message);
    const auto reply =
        objection(*server, soup_server_message_get_request_headers(message), uri != nullptr ? g_uri_get_path(uri) : "");
    if (!reply) return;
    soup_message_body_set_accumulate(soup_server_message_get_request_body(message), FALSE);
    send(message, *reply);
  }

  static void watch(SoupServer* /*soup*/, SoupServerMessage* message, HttpServer* server) {
    g_signal_connect(message, "got-headers", G_CALLBACK(screen), server);
  }

  static void serve(SoupServer* /*soup*/, SoupServerMessage* message, const char* path, GHashTable* /*query*/,
                    gpointer server) {
    const SoupMessageBody* body = soup_server_message_get_request_body(message);
    try {
      send(message, static_cast<HttpServer*>(server)->site_.route(soup_server_message_get_method(message), path,
                                                                  {body->data, body->data + body->length}));
    } catch (const ConfigError& error) {
      send(message, refusal(SOUP_STATUS_BAD_REQUEST, error.what()));
    } catch (const std::exception& error) {
      send(message, refusal(SOUP_STATUS_INTERNAL_SERVER_ERROR, error.what()));
    }
  }
};

HttpServer::HttpServer(const Settings& settings, const fs::path& folder, GMainContext* context, Site site)
    : access_(settings, folder),
      site_(std::move(site)),
      soup_(soup_server_new("raw-paths", TRUE, nullptr), [](SoupServer* soup) {
        soup_server_disconnect(soup);
        g_object_unref(soup);
      }) {
  g_signal_connect(soup(), "request-started", G_CALLBACK(Handlers::watch), this);
  soup_server_add_handler(soup(), nullptr, Handlers::serve, this, nullptr);
  try {
    listener_.emplace(access_.address(), access_.port(), context, [this](auto* connection, auto* local, auto* remote) {
      soup_server_accept_iostream(soup(), connection, local, remote, nullptr);
    });
  } catch (const Error& error) {
    throw ConfigError("{}: {} cannot listen: {}", settings.origin("listen"), site_.name, error.what());
  }
  url_ = fmt::format("http://{}/", listener_->address());
}

}  // namespace fovea
