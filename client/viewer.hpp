#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "framework/config/settings.hpp"

namespace fovea {

// Serves the live page from a thread of its own, and passes on to it what the endpoints publish. It subscribes to
// results and pictures only while a page is open.
class Viewer {
 public:
  // `server` has `listen`, `token` and `hosts`, and `keys` the CURVE keys of a client. Throws ConfigError.
  Viewer(const std::vector<std::string>& endpoints, const Settings& server, const Settings& keys);
  ~Viewer();
  Viewer(const Viewer&) = delete;
  Viewer& operator=(const Viewer&) = delete;

  [[nodiscard]] const std::string& url() const;

 private:
  class Relay;

  std::unique_ptr<Relay> relay_;
  std::thread thread_;
};

// For a deployment in this process. If `listen` is not set and its default is taken, it takes a free port.
std::unique_ptr<Viewer> open_own_viewer(Settings server);

}  // namespace fovea
