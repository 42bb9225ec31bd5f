#include "pipelines/api_access.hpp"

#include <gio/gio.h>

#include <algorithm>

#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "plugins/base/ref.hpp"

namespace fovea {
namespace {

constexpr size_t shortest_token = 16;

// "name:80" and "[::1]:80" without the port and the brackets.
std::string host_of(std::string_view text) {
  return lower_case(text.starts_with('[') ? text.substr(1, text.find(']') - 1) : text.substr(0, text.rfind(':')));
}

bool is_loopback(const std::string& address) {
  const gst::ObjectRef<GInetAddress> parsed(g_inet_address_new_from_string(address.c_str()));
  return g_inet_address_get_is_loopback(parsed.get()) != FALSE;
}

}  // namespace

ApiAccess::ApiAccess(const Settings& settings, const fs::path& folder) {
  const auto& listen = settings.text("listen");
  const size_t colon = listen.rfind(':');
  address_ = colon == std::string::npos ? "" : host_of(listen);
  if (address_.empty() || address_ == "localhost") address_ = "127.0.0.1";
  port_ = to_integer(listen.substr(colon + 1)).value_or(-1);
  if (port_ < 0 || port_ > UINT16_MAX || !g_hostname_is_ip_address(address_.c_str())) {
    throw ConfigError("{}: listen: '{}' is not a port, or an IP address and a port", settings.origin("listen"), listen);
  }
  if (settings.has("token") && settings.text("token").size() < shortest_token) {
    throw ConfigError("{}: token: it needs at least {} characters", settings.origin("token"), shortest_token);
  }
  if (settings.has("token")) token_digest_ = sha256(settings.text("token"));
  if (token_digest_.empty() && !is_loopback(address_)) {
    throw ConfigError("{}: listen: on {} other machines can reach it, so it needs a `token`", settings.origin("listen"),
                      address_);
  }
  for (const auto& host : settings.list("hosts")) hosts_.push_back(host_of(host));
  if (settings.find_key("folders") == nullptr) return;
  for (const auto& name : settings.list("folders")) {
    if (!fs::is_directory(folder / name))
      throw ConfigError("{}: folders: {} is not a folder", settings.origin("folders"), name);
    folders_.push_back(fs::canonical(folder / name));
  }
}

bool ApiAccess::accepts_host(const char* host) const {
  const auto name = host_of(host != nullptr ? host : "");
  return name == "localhost" || g_hostname_is_ip_address(name.c_str()) || std::ranges::count(hosts_, name) > 0;
}

bool ApiAccess::accepts_origin(const char* origin, const char* host) {
  return origin == nullptr || origin == fmt::format("http://{}", host) || origin == fmt::format("https://{}", host);
}

// Digests are compared, so the time that it takes tells nothing of the token.
bool ApiAccess::accepts_token(const char* authorization) const {
  constexpr std::string_view scheme = "bearer ";
  const std::string_view given = authorization != nullptr ? authorization : "";
  return token_digest_.empty() ||
         (lower_case(given).starts_with(scheme) && sha256(given.substr(scheme.size())) == token_digest_);
}

void ApiAccess::check_path(const fs::path& path) const {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), error);
  const auto holds = [&](const fs::path& folder) { return std::ranges::mismatch(folder, real).in1 == folder.end(); };
  if (error || std::ranges::none_of(folders_, holds))
    throw ConfigError("{} is outside the API's `folders`", path.string());
}

}  // namespace fovea
