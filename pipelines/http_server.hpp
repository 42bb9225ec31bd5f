#pragma once

#include <glib.h>

#include <functional>
#include <memory>

#include "pipelines/api_access.hpp"
#include "pipelines/listener.hpp"

using SoupServer = struct _SoupServer;  // NOLINT(bugprone-reserved-identifier): libsoup's name

namespace fovea {

struct Reply {
  unsigned status;
  std::string body;
  const char* type = "application/json";
};

Reply refusal(unsigned status, const std::string& reason);

// Serves from a main context. It turns strangers away by their headers, before it reads a body.
class HttpServer {
 public:
  struct Site {
    const char* name;                                      // for messages
    std::function<bool(std::string_view path)> is_public;  // and so needs no token
    // A ConfigError is the caller's mistake, and any other exception the server's.
    std::function<Reply(std::string_view method, std::string_view path, const std::string& body)> route;
  };

  // Throws ConfigError if it cannot listen.
  HttpServer(const Settings& settings, const fs::path& folder, GMainContext* context, Site site);

  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] const ApiAccess& access() const { return access_; }
  [[nodiscard]] SoupServer* soup() const { return soup_.get(); }

 private:
  struct Handlers;

  ApiAccess access_;
  Site site_;
  std::string url_;
  std::shared_ptr<SoupServer> soup_;
  std::optional<Listener> listener_;
};

}  // namespace fovea
