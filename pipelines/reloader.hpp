#pragma once

#include "pipelines/api.hpp"
#include "pipelines/trigger.hpp"

namespace fovea {

// Reads a runner's deployment again on SIGHUP and, if it `watches`, when the file has changed.
class Reloader {
 public:
  struct Hooks {
    std::function<Deployment()> read;
    std::function<void(const std::string& changes)> done;
    std::function<void(const std::exception&)> refused;  // nothing has changed then
  };

  using Stamp = std::tuple<fs::file_time_type, std::uintmax_t, fs::file_time_type>;  // the last is of the variables
  static Stamp stamp(const fs::path& file);

  // `loaded` was taken before the runner's deployment was read, so that a change during start-up is not missed.
  // Sources that came through `api`, which may be null, stay unless the file names them.
  Reloader(Runner& runner, Api* api, fs::path file, Stamp loaded, bool watches, Hooks hooks);

 private:
  void look();
  void reload();

  Runner& runner_;
  Api* api_;
  fs::path file_;
  Hooks hooks_;
  Stamp loaded_;
  Stamp seen_;
  std::vector<Trigger> triggers_;
};

}  // namespace fovea
