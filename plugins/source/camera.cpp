#include "plugins/source/camera.hpp"

#include <map>
#include <memory>

#include "framework/model/recipe.hpp"
#include "framework/support/error.hpp"
#include "framework/support/secrets.hpp"
#include "framework/support/text.hpp"
#include "framework/wire/socket.hpp"
#include "plugins/base/ref.hpp"

namespace fovea::gst {
namespace {

using Protocol = Camera::Protocol;

struct Scheme {
  Protocol protocol;
  int port;  // if none is given
};

std::string decoded(const char* text) {
  const Ref<gchar> plain(g_uri_unescape_string(text != nullptr ? text : "", nullptr));
  return plain ? plain.get() : "";
}

void read_address(const std::string& text, Camera& camera) {
  static const std::map<std::string, Scheme> schemes{{"rtsp", {Protocol::rtsp, 554}}, {"rtsps", {Protocol::rtsp, 322}},
                                                     {"http", {Protocol::http, 80}},  {"https", {Protocol::http, 443}},
                                                     {"rtp", {Protocol::rtp, 0}},     {"udp", {Protocol::udp, 0}}};
  const auto scheme = schemes.find(lower_case(text.substr(0, text.find("://"))));
  if (scheme == schemes.end()) {
    throw ConfigError("cannot read {}; an address starts with rtsp, rtsps, http, https, rtp, udp, v4l2 or file",
                      hide_secrets(text));
  }
  const auto flags = static_cast<GUriFlags>(
      G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED);  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange): flags
  const std::unique_ptr<GUri, decltype(&g_uri_unref)> uri(g_uri_parse(text.c_str(), flags, nullptr), g_uri_unref);
  const Ref<gchar> bare(uri ? g_uri_to_string_partial(uri.get(), G_URI_HIDE_USERINFO) : nullptr);
  // With a / or # in a password, a part of it would pass for the host and the rest be sent there.
  if (!uri || std::string_view(bare.get()).contains('@') || *g_uri_get_host(uri.get()) == '\0') {
    throw ConfigError(
        "{} is not a valid address; give a login as `username` and `password`, and percent-encode any other @",
        hide_secrets(text));
  }
  camera.protocol = scheme->second.protocol;
  camera.location = bare.get();
  camera.host = g_uri_get_host(uri.get());
  camera.port = g_uri_get_port(uri.get()) > 0 ? g_uri_get_port(uri.get()) : scheme->second.port;
  if (camera.port == 0) throw ConfigError("{} needs a port to listen on", hide_secrets(text));
  if (camera.username.empty()) camera.username = decoded(g_uri_get_user(uri.get()));
  if (g_uri_get_password(uri.get()) == nullptr) return;
  if (!camera.password.empty()) throw ConfigError("there is a password both in the address and in `password`");
  camera.password = decoded(g_uri_get_password(uri.get()));
}

}  // namespace

const Keys& camera_keys() {
  static const Keys keys{
      {"pipeline", Kind::text, "", "In place of `uri`: GStreamer elements that give raw or compressed video"},
      {"record_uri", Kind::text, "",
       "A second, larger stream of the camera, which is recorded while `uri` is analysed"},
      {"username", Kind::text, "", "For an RTSP or HTTP camera"},
      {"password", Kind::secret, "", "As it is, without percent-encoding"},
      {"transport", Kind::choice, "auto", "How RTSP sends its packets; auto prefers TCP", 0, 0, {"auto", "tcp", "udp"}},
      {"codec", Kind::choice, "h264", "What an rtp:// stream carries", 0, 0, {"h264", "h265", "mjpeg"}},
      {"size", Kind::numbers, "", "Width and height to ask of a device or `pipeline`; with `feedback`, of raw dumps", 1,
       largest_side},
      {"rate", Kind::number, "0", "Frames a second to ask of a device or `pipeline`; with `feedback`, to replay at", 0,
       10'000},
      {"timeout", Kind::duration, "10s", "A camera that gives no frame for this long is down", 0.1, 86'400},
      {"retry", Kind::duration, "10s", "The longest pause between attempts to connect", 0.05, 86'400},
      {"buffer", Kind::bytes, "16MB", "The most packets to keep while the decoder is behind", 1e5, 1e9},
  };
  return keys;
}

bool is_camera(const Settings& settings) {
  const auto& uri = settings.text("uri");
  return settings.has("pipeline") || uri.starts_with("/dev/video") || uri.starts_with("/dev/v4l/") ||
         (uri.contains("://") && !uri.starts_with("file:") && !wire::is_endpoint(uri));
}

Camera::Camera(const Settings& settings)
    : username(settings.text("username")),
      password(settings.text("password")),
      transport(settings.text("transport")),
      codec(settings.text("codec")),
      size(settings.has("size") ? std::optional(read_size(settings, "size")) : std::nullopt),
      rate(settings.number("rate")),
      timeout(settings.number("timeout")),
      retry(settings.number("retry")),
      buffer(static_cast<unsigned>(settings.number("buffer"))),
      threads(std::max(1, settings.integer("decode_threads"))) {
  const auto& uri = settings.text("uri");
  if (password == hidden || uri.contains(hidden))
    throw ConfigError("{} stands for a secret that was hidden; give the real one", hidden);
  if (settings.has("pipeline")) {
    if (!uri.empty()) throw ConfigError("a source has `uri` or `pipeline`, not both");
    location = settings.text("pipeline");
  } else if (uri.starts_with("/dev/") || uri.starts_with("v4l2://")) {
    protocol = Protocol::device;
    location = uri.substr(uri.starts_with('/') ? 0 : std::string_view("v4l2://").size());
  } else {
    read_address(uri, *this);
  }
  const auto only = [&](const char* key, bool applies, const char* where) {
    if (settings.has(key) && !applies) throw ConfigError("`{}` is for {}", key, where);
  };
  const bool is_local = protocol == Protocol::device || protocol == Protocol::fragment;
  const bool logs_in = protocol == Protocol::rtsp || protocol == Protocol::http;
  for (const char* key : {"size", "rate"}) only(key, is_local, "a device or a `pipeline`; set it in the camera itself");
  for (const char* key : {"username", "password"}) only(key, logs_in, "RTSP and HTTP");
  only("transport", protocol == Protocol::rtsp, "RTSP");
  only("codec", protocol == Protocol::rtp, "rtp:// addresses");
  only("files", false, "a folder");
  only("password", !username.empty(), "a `username`, and there is none");
  if (settings.has("record_uri")) static_cast<void>(for_recording(settings.text("record_uri")));
}

Camera Camera::for_recording(const std::string& uri) const {
  if (!uri.contains("://") || uri.starts_with("file:") || uri.starts_with("v4l2:") || uri.contains(hidden)) {
    throw ConfigError("`record_uri` is the whole address of a stream on the network");
  }
  Camera other = *this;
  other.username = other.password = "";
  other.is_decoded = false;
  read_address(uri, other);
  if (other.username.empty() && other.host == host)
    std::tie(other.username, other.password) = std::tie(username, password);
  return other;
}

}  // namespace fovea::gst
