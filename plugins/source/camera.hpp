#pragma once

#include <optional>
#include <string>

#include "framework/config/settings.hpp"
#include "framework/image/geometry.hpp"
#include "framework/support/system.hpp"

namespace fovea::gst {

// The keys of foveasrc that only cameras have.
const Keys& camera_keys();

// Whether a source's settings name a camera, and not a file or a folder.
bool is_camera(const Settings& settings);

// Where a camera is, and how to read it.
struct Camera {
  enum class Protocol : std::uint8_t { rtsp, http, rtp, udp, device, fragment };

  // Throws ConfigError, which never shows a password.
  explicit Camera(const Settings& settings);
  // Its second stream, from `record_uri`, which is not decoded. On the same host it has the same login, unless it has
  // its own.
  [[nodiscard]] Camera for_recording(const std::string& uri) const;

  Protocol protocol = Protocol::fragment;
  std::string location;  // an address without its login, a device or a fragment
  std::string host;
  int port = 0;
  std::string username;
  std::string password;
  std::string transport;
  std::string codec;
  std::optional<Size> size;
  double rate;
  Seconds timeout;
  Seconds retry;
  unsigned buffer;
  int threads;
  bool is_decoded = true;
};

}  // namespace fovea::gst
