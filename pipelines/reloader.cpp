#include "pipelines/reloader.hpp"

#include <algorithm>
#include <csignal>

#include "framework/config/yaml.hpp"

namespace fovea {
namespace {

// The file is looked at, since notifications miss network drives and the swapped links of a Kubernetes ConfigMap.
constexpr Seconds watch_interval{0.5};

bool same_keys(const std::optional<Settings>& a, const std::optional<Settings>& b) {
  if (!a || !b) return !a && !b;
  return std::ranges::all_of(
      a->keys(), [&first = *a, &second = *b](const Key& key) { return first.text(key.name) == second.text(key.name); });
}

}  // namespace

Reloader::Reloader(Runner& runner, Api* api, fs::path file, Stamp loaded, bool watches, Hooks hooks)
    : runner_(runner),
      api_(api),
      file_(std::move(file)),
      hooks_(std::move(hooks)),
      loaded_(std::move(loaded)),
      seen_(loaded_) {
  triggers_.push_back(Trigger::on_signal(SIGHUP, runner.context(), [this] { reload(); }));
  if (watches) triggers_.push_back(Trigger::every(watch_interval, runner.context(), [this] { look(); }));
}

Reloader::Stamp Reloader::stamp(const fs::path& file) {
  std::error_code missing;
  return {fs::last_write_time(file, missing), fs::file_size(file, missing),
          fs::last_write_time(variables_dir(), missing)};
}

// A file that is still being written is left until it stands still.
void Reloader::look() {
  const Stamp now = stamp(file_);
  if (std::exchange(seen_, now) == now && now != loaded_) reload();
}

void Reloader::reload() {
  if (runner_.stopping()) return;
  loaded_ = stamp(file_);
  try {
    Deployment next = hooks_.read();
    if (!next.mistakes.any() &&
        !(same_keys(next.api, runner_.deployment().api) && same_keys(next.view, runner_.deployment().view)))
      next.mistakes.add("a change of `api` or `view` needs a restart");
    std::set<std::string> kept;
    for (const auto& source : runner_.deployment().sources) {
      if (api_ == nullptr || !api_->own_sources().contains(source.name)) continue;
      if (std::ranges::count(next.sources, source.name, &Deployment::Source::name) > 0) continue;
      next.sources.push_back(source);
      kept.insert(source.name);
    }
    const auto changes = runner_.replace(std::move(next));
    if (api_ != nullptr) api_->own_sources() = kept;
    hooks_.done(changes);
  } catch (const std::exception& error) {
    hooks_.refused(error);
  }
}

}  // namespace fovea
