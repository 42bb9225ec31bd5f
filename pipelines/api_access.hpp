#pragma once

#include "framework/config/settings.hpp"
#include "framework/support/files.hpp"

namespace fovea {

// Who may call the HTTP API or the viewer, and what they may make it read.
class ApiAccess {
 public:
  // Throws ConfigError for an address that is not one, or that needs a token and has none.
  ApiAccess(const Settings& settings, const fs::path& folder);

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] int port() const { return port_; }

  // These take a header, which is null if the request has none. A page from elsewhere gives another Origin, or after
  // pointing its own name at this machine another Host.
  [[nodiscard]] bool accepts_host(const char* host) const;
  [[nodiscard]] static bool accepts_origin(const char* origin, const char* host);
  [[nodiscard]] bool accepts_token(const char* authorization) const;

  // Throws ConfigError unless the path, with its links followed, lies in an allowed folder.
  void check_path(const fs::path& path) const;

 private:
  std::string address_;
  int port_;
  std::string token_digest_;  // empty if there is no token
  std::vector<std::string> hosts_;
  std::vector<fs::path> folders_;
};

}  // namespace fovea
