#pragma once

#include <set>

#include "pipelines/http_server.hpp"
#include "pipelines/runner.hpp"

namespace fovea {

// The HTTP API of a runner, which serves from the runner's context. openapi_text() describes it.
class Api {
 public:
  // `log` hears of each change. Throws ConfigError if it cannot listen.
  Api(Runner& runner, const Settings& settings, std::function<void(const std::string&)> log);
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;

  [[nodiscard]] const std::string& url() const { return server_.url(); }
  // The sources that callers have added or changed.
  [[nodiscard]] std::set<std::string>& own_sources() { return own_sources_; }

 private:
  [[nodiscard]] Reply route(std::string_view method, std::string_view path, const std::string& body);
  [[nodiscard]] Reply serve_source(std::string_view method, const std::string& name, const std::string& body);
  [[nodiscard]] Reply put_source(const std::string& name, const std::string& body);
  [[nodiscard]] Reply snapshot(const std::string& name) const;
  [[nodiscard]] Reply readiness() const;
  [[nodiscard]] bool has_source(const std::string& name) const;

  Runner& runner_;

  std::function<void(const std::string&)> log_;
  std::set<std::string> own_sources_;
  HttpServer server_;
};

}  // namespace fovea
